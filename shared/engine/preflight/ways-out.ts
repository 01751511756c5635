// Asks the engine about the objects that fail, so that a preflight advises only repairs that `fix` would really make.
import type { Upgrade } from "../../appliers/upgrade.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import { identityOf } from "../../fields/object.ts";
import type { Finding, RuleName } from "../../ownership/finding.ts";
import { PassContext } from "../pass-context.ts";
import { targetOf } from "../pass-request.ts";
import { NO_WRITES } from "../ports.ts";
import { walkScope } from "../walk.ts";
import type { PreflightContext } from "./context.ts";

export const ABOUT_UPGRADES: readonly RuleName[] = ["upgrade-blocker", "helm-adoption", "crd-version", "stuck-release"];

const isOffered = ({ outcome, reason }: Finding): boolean => outcome === "planned" || reason === "held";
const subjectOf = ({ object }: Finding): string => identityOf(object);

/** Where the engine has findings for an object, they replace the server's bare refusal. */
export async function withWaysOut(context: PreflightContext, upgrade: Upgrade, fatal: Finding[]): Promise<Finding[]> {
  const { request } = context;
  const absent = new Set(
    upgrade.writes.flatMap(({ manifest: { metadata, ...type }, live, hook }) =>
      live && !hook ? [] : [identityOf({ ...type, ...metadata })],
    ),
  );
  const failing = fatal.filter((finding) => finding.object.apiVersion && !absent.has(subjectOf(finding)));
  const plain = await scan(context, upgrade, failing, request.policy.revertEdits);
  const unsolved = request.policy.revertEdits ? [] : plain.filter((finding) => !isOffered(finding));
  const reverting = await scan(
    context,
    upgrade,
    unsolved.filter(({ managers }) => managers.length > 0),
    true,
  );

  return [...new Set(fatal.map(subjectOf))].flatMap((subject) => {
    const [own = [], first = [], second = []] = [fatal, plain, reverting].map((all) =>
      all.filter((each) => subjectOf(each) === subject),
    );
    const helps =
      second.filter(isOffered).length > 0 &&
      second.filter((each) => !isOffered(each)).length < first.filter((each) => !isOffered(each)).length;
    const found = helps ? second.map(needingRevertEdits) : first.map(withoutThatPromise);
    const merged = found.map((finding) => withOwnFindings(finding, own));
    return merged.some((finding) => finding.fatal) ? merged : own;
  });
}

function needingRevertEdits(finding: Finding): Finding {
  return isOffered(finding) ? { ...finding, outcome: "reported", reason: "needs-revert-edits" } : finding;
}

/** The scan with --revert-edits has shown that it would not help. */
function withoutThatPromise(finding: Finding): Finding {
  return finding.reason === "needs-revert-edits" ? { ...finding, reason: "other-owner" } : finding;
}

function withOwnFindings({ heldBack: _, ...finding }: Finding, own: Finding[]): Finding {
  const isSame = ({ rule, paths }: Finding): boolean =>
    rule === finding.rule && paths.some((path) => finding.paths.includes(path));
  const same = own.find(isSame);
  // An adoption also hands the former owners' fields over, which no upgrade waits for.
  const fatal = same !== undefined || finding.rule !== "helm-adoption";
  return {
    ...finding,
    release: own[0]?.release,
    fatal,
    deployerAdvice: same?.deployerAdvice ?? finding.deployerAdvice,
  };
}

async function scan(
  { request, deployers }: PreflightContext,
  { release, writes }: Upgrade,
  about: Finding[],
  revertEdits: boolean,
): Promise<Finding[]> {
  if (about.length === 0) return [];
  const { cluster, api, dryRuns, policy, upgradeTo, options } = request;
  // With no coming version, this is what makes a scan try the running one.
  const serverSide =
    upgradeTo || request.retriesFailed
      ? request.serverSide
      : writes.some(({ deployer }) => deployer.method === "server-side") || undefined;
  const { namespace = request.defaultNamespace, name = "" } =
    release && deployers.keeping(release).desired ? release : {};
  try {
    const { findings } = await walkScope(
      new PassContext(
        {
          ...{ cluster, api, dryRuns, serverSide, options },
          run: "preflight",
          ...NO_WRITES,
          policy: { ...policy, revertEdits },
          attended: true,
          scope: {
            of: "objects",
            targets: [...new Map(about.map((each) => [subjectOf(each), targetOf(each.object)])).values()],
          },
          manifests: { upgradeTo },
          helmRelease: upgradeTo && name ? { namespace, name } : undefined,
          defaultNamespace: namespace,
        },
        deployers,
      ),
    );
    return findings.filter(({ rule, outcome }) => ABOUT_UPGRADES.includes(rule) && outcome !== "failed");
  } catch (error) {
    // The verdict stands without a way out.
    if (error instanceof ApiError) return [];
    throw error;
  }
}
