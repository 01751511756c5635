// What is known of the objects that audit events name: their earlier writes, their modules and their findings.

import pMap from "p-map";
import type { Resource } from "../../cluster/kube-api.ts";
import { groupOf, identityOf, type ObjectRef } from "../../fields/object.ts";
import type { Writer } from "../../ownership/suspicion.ts";
import type { Check } from "../model/check.ts";
import { withAppliers, writerClassifier } from "../model/event-filter.ts";
import { recentWrites, WRITES_KEPT } from "../model/hints.ts";
import { NO_MODULE } from "../model/names.ts";
import { after, DAY } from "../model/time.ts";
import type { Hint } from "../model/work.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import type { ObjectFindings } from "../store/records.ts";
import type { ConnectedContext, WorkContext } from "./context.ts";
import { changeEventFilter } from "./event-filter.ts";
import { claimsOf } from "./pass-inputs.ts";

const HISTORY_SECONDS = DAY;

/** Resolves to the same hints, each with the object's earlier writes too where a fight is possible. */
export async function noteWrites(context: WorkContext, hints: Hint[]): Promise<Hint[]> {
  const { store, settings, shared, now } = context;
  const cluster = context.cluster.name;
  const writerOf = writerClassifier(withAppliers(settings.policy, await shared.appliers()));
  const isBy = (writer: Writer, { writes }: Hint): boolean =>
    writes.some(({ manager }) => writerOf(manager) === writer);

  const withHistory = async (hint: Hint): Promise<Hint> => {
    const { target } = hint;
    const history = await store.histories.change({ cluster, target }, (known) => {
      const earlier = known && now() < known.expiresAt ? known.writes : [];
      if (earlier.length === 0 && !isBy("controller", hint)) return undefined;
      const writes = recentWrites([...earlier, ...hint.writes]);
      const isNews = JSON.stringify(writes) !== JSON.stringify(earlier);
      return isNews ? { cluster, target, writes, expiresAt: after(now(), HISTORY_SECONDS) } : known;
    });
    return { target, writes: history?.writes ?? hint.writes };
  };
  const full = await pMap(hints, withHistory, { concurrency: WRITES_AT_ONCE });
  // Watch the objects before reading them. An apply is then either seen by the read or kept by the intake.
  await changeEventFilter(context, {
    watch: hints.filter((hint) => isBy("person", hint)).map(({ target }) => target),
    mute: full
      .filter((hint) => hint.writes.length >= WRITES_KEPT && isBy("controller", hint))
      .map(({ target }) => target),
  });
  return full;
}

export async function byModule(context: ConnectedContext, checks: Check[], hints: Hint[]): Promise<Map<Check, Hint[]>> {
  const resourceOf = ({ target }: Hint, resources: Resource[]): Resource | undefined =>
    resources.find(({ apiVersion, plural }) => plural === target.type && groupOf(apiVersion) === target.group);
  const cached = await context.api.catalogue();
  const knowsAll = hints.every((hint) => resourceOf(hint, cached.resources));
  const { resources } = knowsAll ? cached : await context.api.catalogue({ refresh: true });

  const claimOn = await claimsOf(context, checks);
  const outside = checks.find(({ module }) => module === NO_MODULE);
  const grouped = new Map<Check, Hint[]>();
  for (const hint of hints) {
    const resource = resourceOf(hint, resources);
    if (!resource) continue;
    const { namespace = "", name } = hint.target;
    const { apiVersion, kind, namespaced } = resource;
    const check = claimOn({ apiVersion, kind, name, ...(namespaced ? { namespace } : {}) }) ?? outside;
    if (check) grouped.set(check, [...(grouped.get(check) ?? []), hint]);
  }
  return grouped;
}

export async function storedFindings(
  { store }: ConnectedContext,
  { cluster, module }: Check,
  objects: ObjectRef[],
): Promise<ObjectFindings[]> {
  const unique = new Map(objects.map((object) => [identityOf(object), object]));
  const found = await pMap(unique.values(), (object) => store.findings.get({ cluster, module, object }), {
    concurrency: WRITES_AT_ONCE,
  });
  return found.filter((record) => record !== undefined);
}
