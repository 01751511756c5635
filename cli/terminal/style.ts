import picocolors from "picocolors";
import { escaped } from "../../shared/basics/words.ts";

const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
const isForced = Boolean(FORCE_COLOR) && FORCE_COLOR !== "0";

/** Plain unless standard output is a terminal. The library's own guess would colour piped output in CI. */
export const colours = picocolors.createColors(
  !NO_COLOR && (isForced || (Boolean(process.stdout.isTTY) && TERM !== "dumb")),
);

/** Names and values come from clusters, so none may move the cursor, start a line or reorder the text. */
export function printable(text: string): string {
  return escaped(text, /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu);
}

/** An RFC 3339 time in UTC, to the second. */
export function shortTime(time: string): string {
  return `${time.slice(0, 19)}Z`;
}

/** Breaks prose at spaces, to a width that reads well and fits the terminal. */
export function wrap(text: string): string[] {
  const width = Math.max(40, Math.min(110, (process.stdout.columns || 120) - 6));
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g")) ?? [];
}
