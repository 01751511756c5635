import { counted, formatCount } from "../../../shared/basics/words.ts";
import { bar, button, element, type Share } from "./dom.ts";
import { changeFilter, currentFilter, watchFilter } from "./filter.ts";
import { CLUSTER_STATES, countBy, OUTCOME_ORDER, type Report, type Row } from "./model.ts";
import { CLUSTER_STATE_NAMES } from "./words.ts";

export function outcomeShares(rows: Row[]): Share[] {
  const counts = countBy(rows, (row) => row.diagnosis.outcome);
  return OUTCOME_ORDER.map((outcome) => ({ tone: outcome, label: outcome, count: counts.get(outcome) ?? 0 }));
}

function tally(field: "outcome" | "state", { tone, label, count }: Share): HTMLElement {
  const toggle = (): void => {
    changeFilter({ [field]: currentFilter()[field] === tone ? "" : tone });
    document.getElementById(field === "state" ? "clusters" : "findings")?.scrollIntoView({ block: "nearest" });
  };
  const content = [element("strong", {}, formatCount(count)), " ", element("span", {}, label)];
  const made = button({ class: "tally", "data-tone": tone }, toggle, ...content);
  made.disabled = count === 0;
  watchFilter((filter) => made.setAttribute("aria-pressed", String(filter[field] === tone)));
  return made;
}

function card(title: string, aside: string, field: "outcome" | "state", shares: Share[]): HTMLElement {
  return element(
    "div",
    { class: "card", role: "group", "aria-label": title },
    element("div", { class: "card-head" }, element("h3", {}, title), element("span", { class: "muted" }, aside)),
    bar(shares),
    element("div", { class: "tallies" }, ...shares.map((share) => tally(field, share))),
  );
}

export function renderGlance({ clusters, rows }: Report): HTMLElement {
  const states = countBy(clusters, (cluster) => cluster.state);
  const stateShares = CLUSTER_STATES.map((state) => ({
    tone: state,
    label: CLUSTER_STATE_NAMES[state],
    count: states.get(state) ?? 0,
  }));
  const restarts = rows.filter(({ diagnosis }) => diagnosis.outcome === "planned" && diagnosis.restartsPods).length;
  const restartNote = restarts > 0 ? `${counted(restarts, "planned repair")} will restart pods` : "";
  return element(
    "section",
    { id: "glance", "aria-label": "At a glance" },
    card(counted(clusters.length, "cluster"), "", "state", stateShares),
    card(counted(rows.length, "finding"), restartNote, "outcome", outcomeShares(rows)),
  );
}
