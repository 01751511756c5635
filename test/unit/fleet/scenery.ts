import { fleetPolicySchema } from "../../../shared/fleet/model/fleet-policy.ts";

/** A Monday. */
export const NOW = "2026-03-02T12:00:00.000Z";
export const SEEDED = { seed: 20260302, numRuns: 200 };

export const policy = (given = {}) => fleetPolicySchema.parse(given);

export function cluster(changes = {}) {
  const credential = { digest: "", server: "", kind: "token", since: NOW };
  return { name: "eu-1", labels: {}, registeredAt: NOW, holds: [], tokens: [], credential, ...changes };
}

export function rollout(changes = {}) {
  return { id: "shop@2", of: "module", state: "running", startedAt: NOW, ...changes };
}

export function regression(changes = {}) {
  const object = { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "web" };
  const repairs = [{ entry: "entry", object, rules: ["orphaned-field"], causes: ["abc"] }];
  return { cluster: "eu-1", module: "shop", at: NOW, workloads: [object], repairs, rollouts: [], ...changes };
}
