import type { Evidence, OwnerClass, Reason, RuleName } from "../../../shared/ownership/finding.ts";
import type { SkipReason } from "../../../shared/ownership/skips.ts";
import type { ClusterState } from "./states.ts";

export const RULE_TITLES: Record<RuleName, string> = {
  "orphaned-field": "Fields outlived the version that declared them",
  "stale-owner": "A former manager still owns fields",
  "manual-edit": "Edited by hand",
  "upgrade-blocker": "The coming version is refused",
  "missed-change": "A declared change never landed",
  "contested-field": "Two writers want the same field",
  "helm-adoption": "Helm refuses to adopt it",
  "crd-version": "An old CRD version is still in use",
  "stuck-release": "Helm will not upgrade this release",
  "missing-object": "A release lists an object that does not exist.",
  "shared-object": "Two live releases list the same object.",
  "abandoned-object": "An object bears a release's marks, and no live release lists it.",
  "failed-release": "The deployer says that its last attempt failed.",
};

export const REASON_MEANINGS: Record<Reason, string> = {
  held: "It has risks, so it waits for a person.",
  "not-made": "The repair passed its checks, and has not been made yet.",
  "needs-revert-edits": "Edits by people are taken back only on request.",
  policy: "The policy does not allow this repair.",
  excepted: "The policy excepts it.",
  protected: "The field is protected.",
  "other-owner": "A controller or another deployer holds the field.",
  "needs-manifest": "The manifest of the running version is needed.",
  "version-mismatch": "The manifest is not of the running version.",
  "needs-deployer": "Only a change to the manifest or to the deployer's settings helps.",
  "awaits-upgrade": "It waits until the upgrade is tried.",
  "server-refuses": "The API server refuses the repair.",
  "would-lose-data": "The repair would lose data.",
  "no-rights": "The credential lacks a right that the repair needs.",
  "changed-since": "The object has changed in the meantime.",
  error: "An error stopped it.",
};

export const SKIP_MEANINGS: Record<SkipReason, string> = {
  "not-compared": "A release lists them, and there is nothing to compare them with.",
  "no-list": "These releases' lists of objects are not in the cluster.",
  "not-deployed": "not from a deployer",
  "unknown-applier": "from an unknown deployer",
  ignored: "marked to be ignored",
  undone: "left alone since an undo",
  "opted-out": "left alone by their deployer",
  "being-deleted": "being deleted",
  upgrading: "part of an unfinished upgrade",
  "unreadable-record": "the release's record cannot be read",
  "version-mismatch": "the manifest is not of the running version",
  "no-dry-run": "no right to make a dry run",
  "not-tried": "the coming version could not be tried",
  "not-listed": "could not be listed",
  error: "the check failed",
};

export const EVIDENCE_MEANINGS: Record<Evidence, string> = {
  manifest: "what the deployer declared, now or earlier, shows it.",
  ownership: "only a stale manager holds these fields.",
  blocker: "the API server refuses the coming version because of these fields.",
};

export const OWNER_MEANINGS: Record<OwnerClass, string> = {
  applier: "Applies the module: what it owns is the desired state",
  stale: "No longer writes to this object",
  unknown: "Stands for writes from before ownership was tracked",
  manual: "A person's edit",
  controller: "A controller: what it owns is left alone",
};

export const CLUSTER_STATE_NAMES: Record<ClusterState, string> = {
  stuck: "needs help",
  unreachable: "unreachable",
  open: "open findings",
  unchecked: "not checked",
  clean: "clean",
  fail: "will fail",
  unknown: "unknown",
  pass: "will pass",
};
