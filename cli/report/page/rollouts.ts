import { formatCount } from "../../../shared/basics/words.ts";
import type { ReportRollout, ReportWave } from "../input.ts";
import { showView } from "./address.ts";
import { stepsForRollout } from "./commands.ts";
import { badge, bar, element, link, muted, paged, type Share, section } from "./dom.ts";
import type { Report } from "./model.ts";
import { renderRegressions } from "./regressions.ts";
import { snippets } from "./snippet.ts";
import { withReadableTimes } from "./times.ts";

const PROGRESS = ["done", "soaking", "regressed", "stuck", "unreachable", "observed", "waiting"] as const;
const STATE_ORDER: ReportRollout["state"][] = ["halted", "undoing", "running", "aborted", "complete"];

function renderWave(wave: ReportWave, current: boolean): HTMLElement {
  const shares = PROGRESS.map((step): Share => ({ tone: step, label: step, count: wave[step] ?? 0 }));
  const total = shares.reduce((sum, { count }) => sum + count, 0);
  const notes = shares
    .filter(({ tone, count }) => tone !== "done" && count > 0)
    .map(({ tone, label, count }) => element("span", { "data-tone": tone }, `${formatCount(count)} ${label}`));
  const progress = total > 0 ? `${formatCount(wave.done)} of ${formatCount(total)} done` : "no clusters";
  return element(
    "li",
    current ? { "aria-current": "step" } : {},
    element(
      "div",
      { class: "card-head" },
      element("strong", {}, wave.name),
      total > 0 ? link(progress, () => showView({ wave: wave.name }, "clusters")) : muted(progress),
    ),
    bar(shares),
    element("div", { class: "wave-notes" }, ...notes),
  );
}

function renderRollout(rollout: ReportRollout, report: Report): HTMLElement {
  const { id, subject, state, reason, waves, currentWave } = rollout;
  const active = state === "running" || state === "halted";
  return element(
    "article",
    { class: "card rollout", "aria-label": subject },
    element(
      "div",
      { class: "rollout-head" },
      element("h3", { title: id }, subject),
      badge(state, state),
      element("span", { class: "muted" }, withReadableTimes(reason)),
    ),
    element("ol", { class: "waves" }, ...waves.map((wave, index) => renderWave(wave, active && index === currentWave))),
    renderRegressions(rollout.regressions ?? [], report),
    snippets(stepsForRollout(rollout, report)),
  );
}

export function renderRollouts(report: Report): HTMLElement | undefined {
  if (!report.rollouts?.length) return undefined;
  const rollouts = report.rollouts.toSorted((a, b) => STATE_ORDER.indexOf(a.state) - STATE_ORDER.indexOf(b.state));
  const list = element("div", { class: "stack" });
  const more = paged(list, rollouts, (rollout) => renderRollout(rollout, report));
  return section("rollouts", "Rollouts", list, more);
}
