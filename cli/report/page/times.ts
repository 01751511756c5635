import { element } from "./dom.ts";

const RFC_3339 = /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;
const UNITS = [
  ["year", 365 * 24 * 60],
  ["day", 24 * 60],
  ["hour", 60],
  ["minute", 1],
] as const;

/** Always UTC, so that everyone who is sent the page reads the same time. */
const ABSOLUTE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });
const RELATIVE = new Intl.RelativeTimeFormat("en");

function absolute(time: string): string {
  return Number.isNaN(Date.parse(time)) ? time : `${ABSOLUTE.format(new Date(time))} UTC`;
}

/** From the reader's own moment, so that an old report looks old. */
function relative(time: string): string {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(minutes) >= 2 * length) ?? [];
  return unit && length ? RELATIVE.format(Math.trunc(minutes / length), unit) : "just now";
}

/** Such as "1 Mar 2027, 14:00 UTC (3 hours ago)". */
export function formatTime(time: string): string {
  return Number.isNaN(Date.parse(time)) ? time : `${absolute(time)} (${relative(time)})`;
}

/** Where there is little room: how long ago, with the exact time as its tooltip. */
export function shortTime(time: string): HTMLElement {
  const text = Number.isNaN(Date.parse(time)) ? time : relative(time);
  return element("time", { class: "muted", datetime: time, title: absolute(time) }, text);
}

/** For the fleet's own sentences, and never for a field's value or a command. */
export function withReadableTimes(text: string): string;
export function withReadableTimes(text: string | undefined): string | undefined;
export function withReadableTimes(text: string | undefined): string | undefined {
  return text?.replace(RFC_3339, absolute);
}
