import { distinct } from "../../../shared/basics/collections.ts";
import { changeFilter, clearFilter, currentView, type Filter, isFiltered, watchView } from "./address.ts";
import { button, element, fill } from "./dom.ts";
import type { Report } from "./model.ts";
import { type ClusterState, OPEN, STATUSES } from "./states.ts";
import { CLUSTER_STATE_NAMES } from "./words.ts";

function searchBox(): HTMLElement {
  const input = element("input", {
    id: "search",
    type: "search",
    placeholder: "Search clusters, objects, fields, versions",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    spellcheck: "false",
  });
  // A search is one step in the history, however many keys it takes.
  input.addEventListener("input", () =>
    changeFilter({ search: input.value }, { replace: currentView().search !== "" }),
  );
  watchView(({ search }) => {
    if (input.value !== search) input.value = search;
  });
  return input;
}

/** `options` are pairs of a value and its text. */
function choice(field: keyof Filter, label: string, options: [string, string][]): HTMLElement {
  const items = options.map(([value, text]) => element("option", { value }, text));
  const any = element("option", { value: "" }, `${label}: any`);
  const select = element("select", { "aria-label": label }, any, ...items);
  select.addEventListener("change", () => changeFilter({ [field]: select.value }));
  watchView((filter) => {
    select.value = filter[field];
  });
  return select;
}

/** Shows, and takes off, a filter that was set from elsewhere on the page. */
function chip(field: "cluster" | "release" | "version" | "wave" | "state" | "gaps", label: string): HTMLElement {
  const made = button({ class: "chip", title: "Remove this filter" }, () => changeFilter({ [field]: "" }));
  watchView((filter) => {
    made.hidden = filter[field] === "";
    const isState = field === "state" || field === "gaps";
    const name =
      isState &&
      Object.hasOwn(CLUSTER_STATE_NAMES, filter[field]) &&
      CLUSTER_STATE_NAMES[filter[field] as ClusterState];
    fill(made, `${label}: ${name || filter[field]} ×`);
  });
  return made;
}

const asOptions = (values: readonly string[]): [string, string][] => values.map((value) => [value, value]);

export function renderToolbar({ rows }: Report): HTMLElement {
  const rules = distinct(rows.map((row) => row.diagnosis.rule)).sort();
  const modules = distinct(rows.flatMap((row) => row.diagnosis.module ?? [])).sort();
  const clear = button({ class: "link" }, clearFilter, "Clear");
  watchView((filter) => {
    clear.hidden = !isFiltered(filter);
  });
  return element(
    "div",
    { class: "toolbar", role: "search" },
    searchBox(),
    choice(
      "outcome",
      "Outcome",
      asOptions([OPEN, ...STATUSES.filter((status) => rows.some((row) => row.status === status))]),
    ),
    choice("rule", "Rule", asOptions(rules)),
    modules.length > 0 && choice("module", "Module", asOptions(modules)),
    choice("restarts", "Restarts", [
      ["yes", "restarts pods"],
      ["no", "no restart"],
    ]),
    chip("cluster", "Cluster"),
    chip("release", "Release"),
    chip("version", "Version"),
    chip("wave", "Wave"),
    chip("state", "Clusters"),
    chip("gaps", "Clusters"),
    clear,
  );
}
