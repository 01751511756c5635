import { groupBy } from "../../../shared/basics/collections.ts";
import { counted, formatCount } from "../../../shared/basics/words.ts";
import { clearFilter, currentView, showView, watchView } from "./address.ts";
import { bar, button, element, link, muted, type Share } from "./dom.ts";
import type { Report, Row } from "./model.ts";
import { gapOf, PREFLIGHT_STATES, SCAN_STATES, STATUSES } from "./states.ts";
import { CLUSTER_STATE_NAMES } from "./words.ts";

export function statusShares(rows: Row[]): Share[] {
  const groups = groupBy(rows, (row) => row.status);
  const shown = STATUSES.filter((status) => (status !== "excepted" && status !== "denied") || groups.has(status));
  return shown.map((status) => ({ tone: status, label: status, count: groups.get(status)?.length ?? 0 }));
}

const isGap = (tone: string): boolean => tone === "unreachable" || tone === "unchecked";

function tally(counts: "findings" | "clusters", { tone, label, count }: Share): HTMLElement {
  const field = counts === "findings" ? "outcome" : isGap(tone) ? "gaps" : "state";
  const show = (): void => showView({ [field]: tone }, counts);
  const toggle = (): void => (currentView()[field] === tone ? clearFilter() : show());
  const content = [element("strong", {}, formatCount(count)), " ", element("span", {}, label)];
  if (count === 0) return element("span", { class: "tally none", "data-tone": tone }, ...content);
  const made = button({ class: "tally", "data-tone": tone }, toggle, ...content);
  watchView((view) => made.setAttribute("aria-pressed", String(view[field] === tone)));
  return made;
}

function card(title: string, aside: string, counts: "findings" | "clusters", shares: Share[]): HTMLElement {
  return element(
    "div",
    { class: "card", role: "group", "aria-label": title },
    element(
      "div",
      { class: "card-head" },
      element(
        "h3",
        {},
        link(title, () => showView({}, counts)),
      ),
      muted(aside),
    ),
    bar(shares),
    element("div", { class: "tallies" }, ...shares.map((share) => tally(counts, share))),
  );
}

export function renderGlance({ clusters, rows, verdict }: Report): HTMLElement {
  const stateShares = (verdict ? PREFLIGHT_STATES : SCAN_STATES).map((state) => ({
    tone: state,
    label: CLUSTER_STATE_NAMES[state],
    count: clusters.filter((cluster) => (isGap(state) ? gapOf(cluster) : cluster.state) === state).length,
  }));
  const checked = clusters.reduce((sum, { coverage }) => sum + (coverage?.checked ?? 0), 0);
  const checkedNote = clusters.some(({ coverage }) => coverage) ? `${counted(checked, "object")} checked` : "";
  const restarts = rows.filter(
    (row) => row.status === "planned" && !row.isStopped && row.diagnosis.restartsPods,
  ).length;
  const restartNote = restarts > 0 ? `${counted(restarts, "planned repair")} would restart pods` : "";
  return element(
    "section",
    { id: "glance", "aria-label": "At a glance" },
    card(counted(clusters.length, "cluster"), checkedNote, "clusters", stateShares),
    card(counted(rows.length, "finding"), restartNote, "findings", statusShares(rows)),
  );
}
