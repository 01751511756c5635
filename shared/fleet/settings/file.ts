// The fleet's settings as one file. What the file leaves out stays as it is.
import * as z from "zod";
import type { Cluster } from "../model/cluster.ts";
import { fleetPolicySchema } from "../model/fleet-policy.ts";
import { clusterName, labelsSchema } from "../model/names.ts";
import type { Settings } from "../model/settings.ts";

/** YAML reads `on`, `yes` and `true` alike, and `1.10` as 1.1, so the text that was meant cannot be told. */
const labelValue = z.string({ error: 'a label\'s value is text: put it in quotes, as in "true"' });

const clusterEntry = z.strictObject({
  labels: z.record(z.string(), labelValue).pipe(labelsSchema).optional().describe("All of the cluster's labels."),
  mode: z.enum(["observe", "enforce", "inherit"]).optional().describe("With `inherit`, the policy decides."),
});

const AN_ID = 'an id has 12 hex digits: put it in quotes, as in "012345670123"';
const id = z.string({ error: AN_ID }).regex(/^[0-9a-f]{12}$/, { error: AN_ID });

const decisionEntry = z.strictObject({
  verdict: z.enum(["approved", "denied"]).describe("A file never lifts a denial."),
  changes: z
    .array(z.strictObject({ id, fields: z.array(z.string()) }))
    .min(1)
    .optional()
    .describe("As export prints them. The entry decides only these. By default, all that the cause has in this fleet."),
  about: z.string().optional().describe("For the reader. It has no effect."),
});

export const settingsFileSchema = z.strictObject({
  version: z.literal(1).default(1).describe("The version of this format."),
  policy: fleetPolicySchema.optional().describe("The whole policy. A key that it leaves out has its default."),
  clusters: z
    .record(clusterName, clusterEntry.nullable())
    .nullish()
    .describe("By name. A file neither registers a cluster nor removes one."),
  decisions: z.record(id, decisionEntry).nullish().describe("By the id of the cause."),
});
export type SettingsFile = z.output<typeof settingsFileSchema>;
export type ClusterSettings = Required<z.output<typeof clusterEntry>>;

export function settingsFileJsonSchema(): object {
  const schema = z.toJSONSchema(settingsFileSchema, { io: "input", target: "draft-7" });
  return { title: "fieldwarden fleet settings", ...schema };
}

export function settingsOf({ labels, mode }: Cluster): ClusterSettings {
  return { labels: byKey(Object.entries(labels)), mode: mode ?? "inherit" };
}

/** The same settings give the same file, so that a diff of two exports shows only what has changed. */
export function exported({ policy, decisions = {} }: Settings, clusters: Cluster[], setAside: string[]): SettingsFile {
  const awaited = setAside.map((name): [string, Partial<ClusterSettings>] => [name, { mode: "observe" }]);
  const registered = clusters.map((cluster): [string, ClusterSettings] => [cluster.name, settingsOf(cluster)]);
  return {
    version: 1,
    policy,
    clusters: byKey([...new Map([...awaited, ...registered])]),
    decisions: byKey(
      Object.entries(decisions).map(([id, { verdict, module, rule, changes }]) => [
        id,
        { verdict, ...(rule && { about: `${rule} in ${module}` }), ...(changes && { changes }) },
      ]),
    ),
  };
}

function byKey<Value>(entries: [string, Value][]): Record<string, Value> {
  return Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
