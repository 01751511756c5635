import type { AppliedBy } from "../../appliers/applier.ts";
import { unknownApplier } from "../../appliers/unknown.ts";
import { listed } from "../../basics/words.ts";
import { leavesOf, unionOf } from "../../fields/field-set.ts";
import { declares } from "../../fields/manifest.ts";
import { overlaps, type Path, samePath } from "../../fields/path.ts";
import { nodeAt } from "../../fields/tree.ts";
import type { Diagnosis, Facts, Rule } from "../diagnosis.ts";
import { driftFrom, mustNotBeSet, restoreDeclared } from "../drift.ts";
import { findFights } from "../fights.ts";
import { isBookkeeping, ONLY_ON_REQUEST } from "../leftovers/claims.ts";
import { isWanted, type LiveObject, revertsEdits } from "../live-object.ts";
import { type Owner, ofClass, onlyUnrecognised } from "../owners.ts";

/** Fields that the applier and a controller take from each other. Only the applier's input can end that. */
export const contestedField: Rule = (live, facts) => {
  const { applier } = live;
  const declared = ofClass(live.owners, "controller").flatMap((controller) => {
    if (!applier) return [];
    const isLost =
      (isDeclared: boolean) =>
      (path: Path): boolean =>
        !applier.profile.keeps?.(live.object, path, isDeclared);
    const stops = applier.method === "server-side" && !applier.profile.forces;
    const sides = [applier.manager, controller.manager];
    const rival =
      controller.entry.subresource === "scale" ? `an autoscaler (${controller.manager})` : controller.manager;
    const both = `The manifest and ${rival} both set this, so each deploy by ${applier.manager} ${stops ? "stops at the conflict" : "takes it back"}.`;
    const wiped = `${controller.manager} sets this, and ${applier.manager} wipes it whenever it replaces the object.`;
    return [
      ...contest(live, sides, setByBoth(live, facts, controller).filter(isLost(true)), both).map((each) =>
        withDoubt(live, facts, controller, each),
      ),
      ...contest(
        live,
        sides,
        applier.method === "replace" && live.current ? omittedByManifest(live, controller).filter(isLost(false)) : [],
        wiped,
      ),
    ];
  });
  const observed = findFights(live, facts.writes).flatMap(({ rival, opponents, paths, isExact }) => {
    const isKnown = (path: Path): boolean =>
      declared.some(
        (each) => each.managers.includes(rival) && (!isExact || each.paths.some((known) => overlaps(known, path))),
      );
    const doubt = isExact ? "" : " The events do not show the field; it is among these.";
    const message = `The audit stream shows ${listed([...opponents, rival])} overwriting each other.${doubt}`;
    return contest(
      live,
      [...opponents, rival],
      paths.filter((path) => !isKnown(path)),
      message,
    );
  });
  return [...declared, ...observed];
};

/** A manager that is not known may be a person's tool. Then its value is an edit, which can be taken back. */
function withDoubt(live: LiveObject, facts: Facts, controller: Owner, diagnosis: Diagnosis): Diagnosis {
  const { running, writes } = facts;
  const drift = driftFrom(live, live.current, running).filter(({ path }) =>
    diagnosis.paths.some((each) => samePath(each, path)),
  );
  const differences = drift.map(({ holders: _, ...difference }) => difference);
  const remedies = drift.map(({ path }) =>
    running && !mustNotBeSet(live, path) ? restoreDeclared(live, running, path) : undefined,
  );
  const overrules = onlyUnrecognised(drift.flatMap(({ holders }) => holders));
  const isFighting = findFights(live, writes).some(({ rival }) => rival === controller.manager);
  if (!overrules || !live.applier || isFighting || remedies.includes(undefined)) return { ...diagnosis, differences };
  const remedy = {
    edits: remedies.flatMap((each) => each?.edits ?? []),
    grant: { to: live.applier.entry, fields: unionOf(remedies.flatMap((each) => each?.grant?.fields ?? [])) },
  };
  const message = `${controller.manager} has changed this from the declared value, and is not known to be a controller or a person. If it is a controller, only a change to what the deployer applies ends the contest. If it is a person's tool, take the edit back.`;
  return {
    ...diagnosis,
    message,
    differences,
    remedy,
    overrules,
    evidence: "manifest",
    ...(revertsEdits(live.options) ? {} : ONLY_ON_REQUEST),
  };
}

export function contest(
  live: LiveObject,
  managers: string[],
  found: Path[],
  message: string,
  applier: Pick<AppliedBy, "profile" | "method"> | undefined = live.applier,
): Diagnosis[] {
  const paths = found.filter((path) => live.guardOf(path) !== "ignored" && !isBookkeeping(path));
  if (paths.length === 0) return [];
  const cure = "Only a change to what the deployer applies can end that.";
  return [
    {
      rule: "contested-field",
      paths,
      managers,
      message: `${message} ${cure}`,

      deployerAdvice: (applier?.profile ?? unknownApplier).advise(live.object, paths, applier?.method ?? "server-side"),
    },
  ];
}

function setByBoth(live: LiveObject, { running }: Facts, controller: Owner): Path[] {
  // An autoscaler that agrees with the manifest for the moment is a rival all the same.
  if (controller.entry.subresource === "scale") {
    return leavesOf(controller.fields).filter((path) => declares(live.current, path));
  }
  return driftFrom(live, live.current, running)
    .filter(({ holders }) => holders.includes(controller))
    .map(({ path }) => path);
}

function omittedByManifest(live: LiveObject, controller: Owner): Path[] {
  const outermost = new Map<string, Path>();
  for (const leaf of leavesOf(controller.fields)) {
    if (leaf[0] === "f:status" || leaf[0] === "f:metadata" || !nodeAt(live.root, leaf)) continue;
    const depth = leaf.findIndex((_, index) => !isWanted(live, leaf.slice(0, index + 1)));
    if (depth >= 0) outermost.set(leaf.slice(0, depth + 1).join(), leaf.slice(0, depth + 1));
  }
  return [...outermost.values()];
}
