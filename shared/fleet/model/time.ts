import { bucketOf } from "./names.ts";

/** As `Date.prototype.toISOString` spells it, so that two instants compare as strings. */
export type Instant = string;

export const MINUTE = 60;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function instantOf(time: string | number): Instant {
  return new Date(time).toISOString();
}

export function after(start: Instant, seconds: number): Instant {
  return instantOf(Date.parse(start) + seconds * 1000);
}

export function earliest(first: Instant, ...others: (Instant | undefined)[]): Instant {
  return others.reduce<Instant>((soonest, each) => (each !== undefined && each < soonest ? each : soonest), first);
}

/** `2026-03-01T14` */
export function hourOf(instant: Instant): string {
  return instant.slice(0, 13);
}

export function startOfNextHour(instant: Instant): Instant {
  return after(`${hourOf(instant)}:00:00.000Z`, HOUR);
}

/** Shortens a wait by up to a fifth, by name, so that clusters that fell due together drift apart. */
export function jittered(seconds: number, name: string): number {
  return seconds * (1 - bucketOf(name, 1000) / 5000);
}

/** The wait after the given number of failures in a row. */
export function backoffSeconds(failures: number, limits: { retrySeconds: number; maxBackoffSeconds: number }): number {
  return Math.min(limits.retrySeconds * 2 ** Math.min(Math.max(failures - 1, 0), 30), limits.maxBackoffSeconds);
}
