import * as z from "zod";
import { bucketOf, type Labels, labelsSchema, matchesSelector } from "./names.ts";

export const CANARY_LABEL = "canary";
export const CANARY_WAVE = 0;

const waveSchema = z.strictObject({
  name: z.string().regex(/^[\w.-]{1,40}$/),
  selector: labelsSchema.default({}).describe("Takes only clusters with these labels."),
  percent: z.number().gt(0).max(100).default(100).describe("Takes this share of them, earlier waves' included."),
});

/** The waves between the canaries and the rest. */
export const wavesSchema = z.array(waveSchema).max(8);
export type Waves = z.output<typeof wavesSchema>;

export function isCanary({ labels }: { labels: Labels }): boolean {
  return labels[CANARY_LABEL] === "true";
}

export function waveNames(waves: Waves): string[] {
  return ["canary", ...waves.map(({ name }) => name), "rest"];
}

export function lastWave(waves: Waves): number {
  return waves.length + 1;
}

/** A cluster's place in `waveNames`: that of the first wave that takes it. */
export function waveOf(waves: Waves, cluster: { name: string; labels: Labels }): number {
  if (isCanary(cluster)) return CANARY_WAVE;
  const percentile = bucketOf(`wave/${cluster.name}`, 10_000) / 100;
  const index = waves.findIndex((wave) => percentile < wave.percent && matchesSelector(cluster.labels, wave.selector));
  return index === -1 ? lastWave(waves) : index + 1;
}

export function waveName({ waves }: { waves: Waves }, wave: number): string {
  return waveNames(waves)[wave] ?? String(wave);
}
