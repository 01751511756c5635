/** By nearest rank: always one of the samples. */
export function percentile(samples: number[], percent: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const sample = sorted[Math.ceil((percent / 100) * sorted.length) - 1];
  if (sample === undefined) throw new Error("nothing was measured");
  return sample;
}

export const median = (samples: number[]): number => percentile(samples, 50);

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export const whole = (value: number): string => Math.round(value).toLocaleString("en-US");
