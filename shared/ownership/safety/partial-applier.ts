// An apply can be a mere patch, such as one annotation on a Service. The installer's fields are then no orphans.
import { HELM_MANAGER } from "../../appliers/helm/marks.ts";
import { CREATING_MANAGERS } from "../../appliers/kubectl.ts";
import { LAST_APPLIED, LAST_APPLIED_ANNOTATION } from "../../appliers/last-applied.ts";
import { isJsonObject, parseJsonOrNothing } from "../../basics/json.ts";
import { has, leavesOf } from "../../fields/field-set.ts";
import { declares } from "../../fields/manifest.ts";
import type { KubeObject } from "../../fields/object.ts";
import { formatPath, type Path, valueAt } from "../../fields/path.ts";
import { isKeyField, isStringMap } from "../../fields/tree.ts";
import { kindOf } from "../../kinds/kinds.ts";
import type { Risk } from "../finding.ts";
import { isWanted, type LiveObject } from "../live-object.ts";
import { type Owner, ofClass } from "../owners.ts";

const known = new WeakMap<LiveObject, string | undefined>();

/** Most deployers may be given a part of an object, and leave no sign of it. So it takes more than the lack of one. */
export function unlessKnownWhole(live: LiveObject): Risk | undefined {
  const { applier, options, adopter } = live;
  const isNamed = options.policy.appliers.includes(applier?.manager ?? (adopter ? HELM_MANAGER : ""));
  const unknown = `nothing shows that it was ever given this. Give an earlier version with --previous, or name an applier that declares whole objects with --applier`;
  const why = whyPartial(live) ?? (isNamed || applier?.profile.declares === "whole" ? undefined : unknown);
  return why
    ? { code: "partial-applier", message: `The applier may declare only a part of this object: ${why}.` }
    : undefined;
}

/** Why the applier cannot be taken to declare the whole object, if it cannot. */
export function whyPartial(live: LiveObject): string | undefined {
  if (!known.has(live)) known.set(live, findWhyPartial(live));
  return known.get(live);
}

function findWhyPartial(live: LiveObject): string | undefined {
  const { object, applier, owners } = live;
  if (applier?.profile.declares === "part") return `${applier.profile.title} often does`;
  const { essentials } = kindOf(object);
  if (essentials) {
    const [lacking] =
      essentials.find(
        (paths) =>
          paths.some((path) => valueAt(object, path) !== undefined) && !paths.some((path) => isWanted(live, path)),
      ) ?? [];
    return lacking && `it has no ${formatPath(lacking)}`;
  }
  const stranger = ofClass(owners, "stale").find(
    (owner) => owner.manager !== applier?.manager && !hasCommonGround(live, owner),
  );
  return stranger && `it shares no field with ${stranger.manager}`;
}

const isContent = (path: Path): boolean => path[0] !== "f:metadata" && path[0] !== "f:type" && !isKeyField(path);

function hasCommonGround(live: LiveObject, { manager, fields }: Owner): boolean {
  const held = leavesOf(fields).filter(isContent);
  if (held.length === 0 || held.some((path) => isWanted(live, path))) return true;
  // Whoever created a map holds the map itself. If that hold is gone too, an earlier repair released what was shared.
  const isReleased = held.every((path) => isStringMap(path.slice(0, -1)) && !has(fields, path.slice(0, -1)));
  if (isReleased && CREATING_MANAGERS.includes(manager) && !has(fields, LAST_APPLIED)) return true;
  // An applier takes away each field whose value it changes, so only a manifest still shows that the owner had it.
  const recorded = has(fields, LAST_APPLIED)
    ? parseJsonOrNothing(live.object.metadata.annotations?.[LAST_APPLIED_ANNOTATION])
    : undefined;
  const earlier = [
    ...live.previous.filter((manifest) => held.some((path) => declares(manifest, path))),
    ...(isJsonObject(recorded) ? [recorded as KubeObject] : []),
  ];
  return leavesOf(live.applied).some(
    (path) => isContent(path) && earlier.some((manifest) => declares(manifest, asData(path))),
  );
}

const asData = ([top = "", ...rest]: Path): Path => [top === "f:stringData" ? "f:data" : top, ...rest];
