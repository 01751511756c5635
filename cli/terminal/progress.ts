import { Presets, SingleBar } from "cli-progress";
import { printable } from "./style.ts";

const QUIET_START_MS = 700;

export interface Progress {
  update(done: number, total: number): void;
  stop(): void;
}

/** A bar on standard error, once the work has proved to be long, and only on a terminal. */
export function startProgress(label: string): Progress {
  const showFrom = Date.now() + QUIET_START_MS;
  const format = "{label} {bar} {value}/{total}";
  const bar = new SingleBar(
    { format, stream: process.stderr, clearOnComplete: true, linewrap: true },
    Presets.shades_classic,
  );
  return {
    update(done, total) {
      if (!process.stderr.isTTY || Date.now() < showFrom) return;
      if (!bar.isActive) bar.start(total, done, { label: printable(label) });
      bar.setTotal(total);
      bar.update(done);
    },
    stop: () => bar.stop(),
  };
}
