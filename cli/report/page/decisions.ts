// Where the fleet stands with a cause, and the commands that decide on it for every cluster at once.

import { counted } from "../../../shared/basics/words.ts";
import type { ReportCause } from "../input.ts";
import { showView } from "./address.ts";
import { stepsForCause } from "./commands.ts";
import { badge, type Child, element, link, muted, paged, section } from "./dom.ts";
import type { Report } from "./model.ts";
import { renderRegressions } from "./regressions.ts";
import { snippets } from "./snippet.ts";
import { formatTime, withReadableTimes } from "./times.ts";

export function renderDecision(cause: ReportCause, report: Report, ...more: Child[]): Child[] {
  const { id, state, note, regressions = [] } = cause;
  // The note of a halt only repeats the last regression.
  const remark = (state !== "halted" || regressions.length === 0) && withReadableTimes(note);
  const last = report.decisions?.findLast(({ subject }) => subject === id);
  const head = [badge(state, state.replace("-", " ")), muted("cause ", element("code", {}, id)), remark, ...more];
  return [
    element("div", { class: "rollout-head" }, ...head),
    last && muted(`${last.action} by ${last.by}, ${formatTime(last.time)}${last.reason ? `: ${last.reason}` : ""}`),
    renderRegressions(regressions, report),
    snippets(stepsForCause(cause, report)),
  ];
}

function renderWaiting(cause: ReportCause, report: Report): HTMLElement {
  const { length } = report.rows.filter(({ diagnosis }) => diagnosis.cause === cause.id);
  const toFindings =
    length > 0 && link(`See its ${counted(length, "finding")}`, () => showView({ search: cause.id }, "findings"));
  return element("article", { class: "card rollout" }, ...renderDecision(cause, report, toFindings));
}

/** Such a cause is on few clusters, or on none once it is undone, so the list of findings would hide it. */
export function renderWaitingCauses(report: Report, wanted: "halted" | "unproven", title: string): HTMLElement | false {
  const causes = (report.causes ?? []).filter(({ state }) => state === wanted);
  const list = element("div", { class: "stack" });
  const more = paged(list, causes, (cause) => renderWaiting(cause, report));
  return causes.length > 0 && section(wanted, title, list, more);
}
