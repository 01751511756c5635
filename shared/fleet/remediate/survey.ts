// A pass over objects that no announced module declares. Each finding goes to its release, as a discovered module.
// So discovery costs no check and no item for a release that has nothing to repair.

import { distinct } from "../../basics/collections.ts";
import { type Scope, targetOf } from "../../engine/pass-request.ts";
import { identityOf, type ObjectRef } from "../../fields/object.ts";
import type { Check } from "../model/check.ts";
import { discoveredMode, type FleetPolicy } from "../model/fleet-policy.ts";
import { moduleNameOf, NO_MODULE } from "../model/names.ts";
import { combined } from "../model/requeue.ts";
import type { ObjectFindings } from "../store/records.ts";
import type { CheckRun, ConnectedContext } from "./context.ts";
import { closeFindings, isOfList, type Keeps } from "./findings.ts";
import { type FleetPass, type FleetPassResult, fleetPass } from "./fleet-pass.ts";
import { claimsOf, type PassInputs } from "./pass-inputs.ts";
import type { ModuleOf } from "./triage.ts";

export interface Survey {
  /** What is stored for the objects of no announced module. */
  known: ObjectFindings[];
  /** The check of the announced module that declares an object. */
  claimOn(object: ObjectRef): Check | undefined;
  pass(scope: Scope, rest?: Pick<FleetPass, "cursor" | "writes" | "keeps">): Promise<FleetPassResult>;
  /** Looks again at objects that had findings, by name, and closes the findings of those that are gone. */
  recheck(records: ObjectFindings[], writes?: FleetPass["writes"], keeps?: Keeps): Promise<FleetPassResult>;
}

export function isSurveyed(policy: FleetPolicy): boolean {
  return policy.outsideModules || discoveredMode(policy) !== "off";
}

export async function surveyOf(context: ConnectedContext, run: CheckRun, inputs: PassInputs): Promise<Survey> {
  const { store, cluster } = context;
  const { policy } = run;
  const [checks, stored] = await Promise.all([store.checksOf(cluster.name), store.findingsOf(cluster.name)]);
  const announced = checks.filter(({ progress }) => progress).map(({ module }) => module);
  const known = stored.filter(({ module }) => !announced.includes(module));
  const claimOn = await claimsOf(context, checks);

  const moduleOf: ModuleOf = (finding) => {
    const { object, release } = finding;
    if (claimOn(object)) return isOfList(finding) ? NO_MODULE : undefined;
    if (!release) return policy.outsideModules ? NO_MODULE : undefined;
    if (discoveredMode(policy) === "off") return undefined;
    // A release that has an announced module's name may have objects which that module's manifest lacks.
    return announced.includes(moduleNameOf(release)) ? NO_MODULE : moduleNameOf(release);
  };
  const pass: Survey["pass"] = (scope, rest) => {
    const keeps = scope.of === "objects" ? isOfList : undefined;
    return fleetPass(context, run, inputs, { keeps, ...rest, scope, moduleOf, storedFindings: async () => known });
  };

  return {
    known,
    claimOn,
    pass,
    async recheck(records, writes = [], keeps = isOfList) {
      const objects = new Map(records.map(({ object }) => [identityOf(object), object]));
      const result = await pass({ of: "objects", targets: [...objects.values()].map(targetOf) }, { writes, keeps });
      const isGone = ({ object }: ObjectFindings): boolean =>
        result.missing.some(
          ({ type, namespace, name }) => type === object.kind && namespace === object.namespace && name === object.name,
        );
      await closeFindings(context, records.filter(isGone), keeps);
      return result;
    },
  };
}

/** `listed` are the objects with a finding of a list, by `identityOf`, since the sweep began. This adds to them. */
export async function surveyCluster(
  survey: Survey,
  listed: Set<string>,
  rest: Pick<FleetPass, "cursor" | "writes">,
): Promise<FleetPassResult> {
  const result = await survey.pass({ of: "cluster" }, rest);
  for (const { object } of result.findings.filter(isOfList)) listed.add(identityOf(object));
  if (result.cursor !== undefined) return result;

  // A list does not say which objects were clean or are gone.
  const reported = new Set(result.findings.map(({ object }) => identityOf(object)));
  const unseen = survey.known.filter(({ object, open }) => open.length > 0 && !reported.has(identityOf(object)));
  if (unseen.length === 0) return result;
  const second = await survey.recheck(
    unseen,
    rest.writes,
    (each) => isOfList(each) && listed.has(identityOf(each.object)),
  );
  return {
    ...result,
    requeue: combined(result.requeue, second.requeue),
    unsettled: result.unsettled || second.unsettled,
    held: distinct([...result.held, ...second.held]),
  };
}
