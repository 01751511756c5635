// Counts the fleet's open findings for a metric. Each count reads them all, so it is made seldom, a page at a time.
import type { Finding } from "../../ownership/finding.ts";
import { rulingOn } from "../model/decision.ts";
import type { Metric } from "../model/deployment.ts";
import { after, type Instant, MINUTE } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import { readSettings } from "../store/shared-state.ts";
import { changesAmong } from "./findings.ts";

const INTERVAL_SECONDS = 30 * MINUTE;
const PAGE_SIZE = 500;

const METRIC_OF = {
  planned: "FindingsPlanned",
  held: "FindingsHeld",
  reported: "FindingsReported",
  blocked: "FindingsBlocked",
  failed: "FindingsFailed",
} as const satisfies Record<string, Metric>;

/** A denied repair waits for nobody, so an alarm on held findings can end. */
function metricOf({ outcome, reason }: Finding, isDenied: boolean): Metric | undefined {
  if (outcome === "repaired" || reason === "excepted") return undefined;
  return METRIC_OF[isDenied ? "reported" : reason === "held" ? "held" : outcome];
}

/** Call the result often. A count that `stop` cuts short goes on in the next call, and only a whole one is published. */
export function openFindingsCounter(fleet: Fleet): (stop: AbortSignal) => Promise<void> {
  let dueAt: Instant = "";
  let from: string | undefined;
  const counts = new Map<Metric, number>();
  return async (stop) => {
    if (fleet.now() < dueAt) return;
    const settings = await readSettings(fleet.store);
    do {
      if (stop.aborted) return;
      const page = await fleet.store.listFindings("open").page(from, PAGE_SIZE);
      for (const { finding, change } of await changesAmong(fleet.store, page.docs)) {
        const metric = metricOf(finding, rulingOn(settings.decisions, change)?.verdict === "denied");
        if (metric) counts.set(metric, (counts.get(metric) ?? 0) + 1);
      }
      from = page.next;
    } while (from);
    for (const metric of Object.values(METRIC_OF)) fleet.count(metric, counts.get(metric) ?? 0);
    counts.clear();
    dueAt = after(fleet.now(), INTERVAL_SECONDS);
  };
}
