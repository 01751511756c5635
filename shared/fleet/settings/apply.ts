import pMap from "p-map";
import type { Decision } from "../model/decision.ts";
import { changeCluster } from "../operate/clusters.ts";
import { decide } from "../operate/decide.ts";
import { type PolicySet, setPolicy } from "../operate/policy.ts";
import type { Fleet } from "../ports.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { type Change, describeChange } from "./changes.ts";
import type { Plan } from "./plan.ts";

export interface Applying {
  atOnce: boolean;
  /** Hears of each change once it is stored, so that a run that fails halfway can say what it did. */
  onDone(subject: string, change: string): void;
}

/**
 * What forbids comes before what allows, so no moment in between, and no run that is cut short, allows more than the
 * old settings or the new.
 */
export async function applyPlan(
  fleet: Fleet,
  plan: Plan,
  { atOnce, onDone }: Applying,
): Promise<PolicySet | undefined> {
  const decisions = (wanted: string): Plan["decisions"] => plan.decisions.filter(({ verdict }) => verdict === wanted);
  async function decideEach(verdict: Decision["verdict"]): Promise<void> {
    for (const { cause, changes } of decisions(verdict)) {
      await decide(fleet, cause, verdict, changes);
      onDone(cause, `${cause}: ${verdict}`);
    }
  }

  async function changeEach(isDue: (change: Change) => boolean): Promise<void> {
    const awaited = plan.clusters.filter(({ isRegistered, changes }) => !isRegistered && changes.some(isDue));
    const aside = (names: string[]): string[] => [
      ...names.filter((name) => !awaited.some((each) => each.name === name)),
      ...awaited.flatMap(({ name, next }) => (next.mode === "observe" ? name : [])),
    ];
    if (awaited.length > 0) await fleet.store.setAside.change({}, (known) => ({ names: aside(known?.names ?? []) }));

    const changeOne = async ({ name, next, changes, isRegistered }: Plan["clusters"][number]): Promise<void> => {
      const due = changes.filter(isDue);
      if (due.length === 0) return;
      const setsMode = due.some(({ key }) => key === "mode");
      const mode = next.mode === "inherit" ? undefined : next.mode;
      const settings = { ...(isRegistered && { labels: next.labels }), ...(setsMode && { mode }) };
      // A cluster that was registered a moment ago may not have been listed.
      if (isRegistered || (mode && (await fleet.store.clusters.get({ name }))))
        await changeCluster(fleet, name, (cluster) => ({ ...cluster, ...settings }));
      for (const change of due) onDone(name, `${name}: ${describeChange(change)}`);
    };
    await pMap(plan.clusters, changeOne, { concurrency: WRITES_AT_ONCE, stopOnError: false }).catch(
      ({ errors }: AggregateError) => Promise.reject(errors[0]),
    );
  }
  const opensCluster = ({ key, before, after }: Change): boolean =>
    key === "mode" && (before === "observe" || after === "enforce");

  await decideEach("denied");
  // Labels come before the policy too, since they say which clusters its first wave has.
  await changeEach((change) => !opensCluster(change));
  const { next, changes } = plan.policy;
  const set = changes.length > 0 ? await setPolicy(fleet, () => next, { atOnce, ...plan.after }) : undefined;
  for (const change of changes) onDone("policy", `policy: ${describeChange(change)}`);
  for (const { cause, verdict } of decisions("withdrawn")) onDone(cause, `${cause}: ${verdict}`);
  await changeEach(opensCluster);
  await decideEach("approved");
  return set;
}
