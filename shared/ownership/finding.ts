import type { Release, WayOut } from "../appliers/release.ts";
import type { ObjectRef } from "../fields/object.ts";

export const RULES = [
  "orphaned-field",
  "stale-owner",
  "manual-edit",
  "upgrade-blocker",
  "missed-change",
  "contested-field",
  "helm-adoption",
  "crd-version",
  "stuck-release",
  "missing-object",
  "shared-object",
  "abandoned-object",
  "failed-release",
] as const;
/** The rules that need the releases' own lists. A pass over single objects may not look for their findings. */
export const RULES_OF_LISTS: readonly RuleName[] = [
  "missing-object",
  "shared-object",
  "abandoned-object",
  "failed-release",
];

export type RuleName = (typeof RULES)[number];

export const OUTCOMES = ["planned", "repaired", "reported", "blocked", "failed"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export type Evidence = "manifest" | "ownership" | "blocker";
export type OwnerClass = "applier" | "stale" | "unknown" | "manual" | "controller";

/** Why a finding is not repaired. */
export const REASONS = [
  /** The repair has risks, and waits for a person to accept it. */
  "held",
  /** The repair is safe, and this run did not make it: a scan, a closed gate, or `--only`. */
  "not-made",
  "needs-revert-edits",
  "policy",
  /** One of the policy's `exceptions` covers it. */
  "excepted",
  "protected",
  /** A controller or another deployer holds the field. */
  "other-owner",
  "needs-manifest",
  "version-mismatch",
  /** Only a change to the manifest or to the deployer's settings helps. */
  "needs-deployer",
  "awaits-upgrade",
  "server-refuses",
  "would-lose-data",
  "no-rights",
  "changed-since",
  "error",
] as const;
export type Reason = (typeof REASONS)[number];

/** Why a repair is held. */
export const RISKS = [
  "weak-evidence",
  "partial-applier",
  "never-declared",
  "changed-value",
  "two-appliers",
  "in-use",
  "dangling-reference",
  "server-warning",
  "pod-refused",
  "belongs-together",
  "unverified-manifest",
  "unknown-declared-value",
  "rewrites-record",
  "unplanned-change",
  "not-checked",
  "precious",
  "unconfirmed-version",
  "hides-edit",
  "unknown-manager",
] as const;

export interface Risk {
  code: (typeof RISKS)[number];
  /** One sentence that names what may break, such as "Deployment billing requires this key." */
  message: string;
}

/** Who made a manual edit. */
export interface Editor {
  manager: string;
  /** RFC 3339. */
  time?: string;
  /** Known only from an audit log. */
  user?: string;
}

/** One line of a diff. Values are JSON text, cut to a readable length; a Secret's are withheld. */
export interface FieldChange {
  path: string;
  before?: string;
  after?: string;
  owners: { manager: string; class: OwnerClass }[];
}

/** Plain JSON that holds no Secret value, so it may be logged, stored and shown. */
export interface Finding {
  /** The same for the same repair of the same object, from run to run. Findings stored by version 0.1 have none. */
  id?: string;
  release?: Release;
  cluster: string;
  object: ObjectRef;
  rule: RuleName;
  outcome: Outcome;
  paths: string[];
  managers: string[];
  restartsPods: boolean;
  message: string;
  evidence?: Evidence;
  changes?: FieldChange[];
  /** Present unless the outcome is `repaired`. */
  reason?: Reason;
  /** With the outcome `reported` the repair is held. They stay on a finding that a person has accepted. */
  risks?: Risk[];
  /** The safety checks that could not be made, each with its cause. */
  unchecked?: string[];
  editors?: Editor[];
  /** With the reason `excepted`: the reason that the policy gives. */
  exception?: string;
  /** It will stop the coming version's upgrade. */
  fatal?: boolean;
  /** Of an edit that --revert-edits takes apart, such as into a safe repair and a held one. */
  repairs?: Pick<Finding, "id" | "risks">[];
  /** The way out, where that is another program's work. */
  wayOut?: WayOut;
  /** Configuration for the deployer at hand, to be shown as it is. */
  deployerAdvice?: string;

  /** The repair cannot be undone. */
  irreversible?: boolean;
  /** Why the gate held a planned repair back. */
  heldBack?: string;
  /** The id of the journal entry that can undo the repair. */
  journalEntry?: string;
}
