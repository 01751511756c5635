// What the applier's next apply makes of an object, with a write of ours and without it. A dry run cannot follow
// another, so only the coming version has the server's answer. The others are worked out from the deployer's request.

import { asSent, requestsOf } from "../../appliers/requests/deployer.ts";
import { afterApply } from "../../appliers/requests/requests.ts";
import { distinct } from "../../basics/collections.ts";
import { leavesOf, NO_FIELDS, subsetAt } from "../../fields/field-set.ts";
import { declaredAt, declares } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { layOver } from "../../fields/patches/lay-over.ts";
import { nameOf, type Path, valueAt } from "../../fields/path.ts";
import { rootOf } from "../../fields/tree.ts";
import { isAsDeclared } from "../../kinds/stored-values.ts";
import { withApplierLabels } from "../applier-labels.ts";
import type { Diagnosis } from "../diagnosis.ts";
import type { LiveObject } from "../live-object.ts";
import { comingManifestOf, nextDeployerOf, stopsAtConflicts } from "../next-upgrade.ts";
import { awaitsAdoption } from "../rules/helm-adoption.ts";

export interface Outlook {
  /** Such as "a rollback". */
  step: string;
  repaired: KubeObject;
  unrepaired: KubeObject;
  /** The remedies without which this step would stop, and leave the object as it is. */
  openers: Diagnosis[];
}

interface Repaired {
  /** The object after the write, with its final owners. */
  settled: KubeObject;
  /** The same without what the applier was handed and does not declare. */
  pruned: KubeObject;
  /** The server's dry run of the coming version, with nothing in its way. */
  upgraded: KubeObject | undefined;
}

export function outlooksOf(live: LiveObject, diagnoses: readonly Diagnosis[], repaired: Repaired): Outlook[] {
  const { object, applier, current, previous, desired } = live;
  const coming = comingManifestOf(live) ?? (live.adopter && current);
  const openers = diagnoses.filter(({ fatal, rule, silent }) => fatal || (rule === "helm-adoption" && !silent));
  const outlookOf = (step: string, manifest: KubeObject, known = [] as Diagnosis[]): Outlook => {
    const all = distinct([...known, ...diagnoses.filter((each) => endsConflict(live, each, manifest))]);
    const unrepaired = all.length > 0 ? object : applied(live, object, manifest);
    return { step, repaired: applied(live, repaired.settled, manifest), unrepaired, openers: all };
  };

  const upgrade = coming && (applier || openers.length > 0) ? [outlookOf("the upgrade", coming, openers)] : [];
  const outlooks = upgrade.map((each) =>
    each.openers.length > 0 ? { ...each, repaired: repaired.upgraded ?? each.repaired } : each,
  );
  if (!applier || awaitsAdoption(live)) return outlooks;
  const step = "the running version's next apply";
  // An applier's entry shows what it applies, if no manifest does.
  const again = current
    ? outlookOf(step, current)
    : { step, repaired: repaired.pruned, unrepaired: object, openers: [] };
  const earlier = desired.record?.earlier?.slice(-1).map(({ manifest }) => manifest) ?? previous;
  return [...outlooks, again, ...earlier.map((manifest) => outlookOf("a rollback", manifest))];
}

function endsConflict(live: LiveObject, { remedy }: Diagnosis, manifest: KubeObject): boolean {
  // To hold a map or a list item, and none of what is in it, is no conflict.
  const isContested = (path: Path): boolean =>
    subsetAt(live.root.shape, path).children.size === 0 &&
    declares(manifest, path) &&
    !isAsDeclared(valueAt(live.object, path), declaredAt(manifest, path), nameOf(path.at(-1)));
  return stopsAtConflicts(live) && leavesOf(remedy?.release?.fields ?? NO_FIELDS).some(isContested);
}

/** Conflicts are taken as forced: whatever else stops the step today may be gone tomorrow. */
function applied(live: LiveObject, object: KubeObject, raw: KubeObject): KubeObject {
  const deployer = nextDeployerOf(live);
  const root = rootOf(object, live.root.shape);
  const coming = deployer ? asSent(deployer, withApplierLabels(live, raw), object) : raw;
  if (deployer?.method !== "server-side")
    return layOver(root, coming, { survives: ({ path }) => !declares(live.current, path) });
  const requests = requestsOf(deployer, coming, object);
  const request = requests.update({ live: object, current: live.current, coming, schema: undefined });
  return request ? afterApply(root, request, requests.folding?.entriesOf(object) ?? []) : object;
}
