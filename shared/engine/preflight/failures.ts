// The ways in which one write fails, each with its next step.

import type { Applier } from "../../appliers/applier.ts";
import { describeRelease, type Release } from "../../appliers/release.ts";
import type { Write } from "../../appliers/upgrade.ts";
import { groupBy } from "../../basics/collections.ts";
import { sameJson } from "../../basics/json.ts";
import { listed } from "../../basics/words.ts";
import type { Edit } from "../../fields/edit.ts";
import type { KubeObject } from "../../fields/object.ts";
import { formatPath, nameOf, type Path, valueAt } from "../../fields/path.ts";
import type { Finding } from "../../ownership/finding.ts";
import { showValue } from "../../ownership/redaction.ts";
import { explainConflict, explainRefusal } from "../../ownership/refused-upgrade.ts";
import type { Prediction } from "./predict.ts";

export type Failure = Pick<Finding, "rule" | "paths" | "managers" | "message" | "reason" | "deployerAdvice">;

export const blocker = (paths: string[], message: string, rest: Partial<Failure> = {}): Failure => ({
  rule: "upgrade-blocker",
  reason: "needs-deployer",
  managers: [],
  paths,
  message,
  ...rest,
});

export function failuresOf({ conflicts, causes, result, refusal }: Prediction, write: Write): Failure[] {
  if (refusal) return [blocker(["."], refusal)];
  const { live, current, manifest: coming } = write;
  const refusals = causes.map((cause) =>
    blocker(
      [formatPath(cause.path) || "."],
      explainRefusal(cause, { profile: write.deployer.profile, live, current, coming }),
      {
        reason: "server-refuses",
      },
    ),
  );
  const stops = [...groupBy(conflicts, ({ holder }) => holder.manager ?? "")].map(([manager, own]) => {
    const paths = own.map(({ path }) => path);
    const deployerAdvice = result && forcing(write, paths, result);
    const message = `${explainConflict([manager])} If that no longer deploys the object, give \`fieldwarden fix\` this upgrade. Otherwise give the manifest the live value, or leave the field out.`;
    return blocker(paths.map(formatPath), message, { reason: "other-owner", managers: [manager], deployerAdvice });
  });
  return [...refusals, ...stops];
}

/** The deployer's own way past a conflict, with what it overwrites. */
function forcing({ deployer, live, manifest }: Write, paths: Path[], result: KubeObject): string | undefined {
  const setting = deployer.profile.howToForce;
  const changes = paths.map((path) => {
    const [before, after] = [live, result]
      .map((object) => valueAt(object, path))
      .map((value) => (value === undefined ? "unset" : showValue(manifest, path, value)));
    return `#   ${formatPath(path)}: ${sameJson(valueAt(live, path), valueAt(result, path)) ? "only its owner" : `${before} becomes ${after}`}`;
  });
  return setting && [`# To force it, use ${setting}. That overwrites:`, ...changes].join("\n");
}

export function notServed({ manifest: { apiVersion, kind }, servedAs }: Write, isBrought: boolean): Failure {
  const instead = servedAs ? `Change the manifest to ${servedAs}.` : "Install its definition first, or leave it out.";
  const early =
    "The upgrade brings its definition, but the deployer looks every kind up before it writes: apply the definition first.";
  return blocker([".apiVersion"], `The server does not serve ${kind} in ${apiVersion}. ${isBrought ? early : instead}`);
}

export function missingNamespace(namespace: string): Failure {
  return blocker(
    [".metadata.namespace"],
    `Namespace ${namespace} does not exist, and the upgrade does not create it before this object. Create it first.`,
  );
}

export function declaredTwice(): Failure {
  return blocker(["."], "The coming version has this new object twice, and the second fails. Take one of them out.");
}

export function hookInTheWay(): Failure {
  return blocker(
    ["."],
    "This hook is left from an earlier run, and the deployer fails to create it again. Delete it, or have its delete policy remove it before each run.",
  );
}

export function notAdopted(
  live: KubeObject,
  lacking: Edit[],
  release: Release | undefined,
  { howToAdopt }: Applier,
): Failure {
  const marks = listed(lacking.map(({ path, value }) => `${nameOf(path.at(-1))}=${value}`));
  return {
    rule: "helm-adoption",
    deployerAdvice: howToAdopt,
    reason: "needs-deployer",
    paths: lacking.map(({ path }) => formatPath(path)),
    managers: [...new Set((live.metadata.managedFields ?? []).map(({ manager = "" }) => manager))],
    message: `This exists, and is new to ${release ? describeRelease(release) : "the release"}. The upgrade stops with "invalid ownership metadata", since it lacks ${marks}.`,
  };
}
