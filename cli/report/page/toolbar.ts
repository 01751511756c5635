import { distinct } from "../../../shared/basics/collections.ts";
import { button, element, fill } from "./dom.ts";
import { changeFilter, clearFilter, type Filter, watchFilter } from "./filter.ts";
import { OUTCOME_ORDER, type Report } from "./model.ts";

function searchBox(): HTMLElement {
  const input = element("input", {
    id: "search",
    type: "search",
    placeholder: "Search clusters, objects, fields, managers",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    spellcheck: "false",
  });
  input.addEventListener("input", () => changeFilter({ search: input.value }));
  watchFilter(({ search }) => {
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
  watchFilter((filter) => {
    select.value = filter[field];
  });
  return select;
}

/** Shows, and takes off, a filter that was set from elsewhere on the page. */
function chip(field: "cluster" | "state", label: string): HTMLElement {
  const made = button({ class: "chip", title: "Remove this filter" }, () => changeFilter({ [field]: "" }));
  watchFilter((filter) => {
    made.hidden = filter[field] === "";
    fill(made, `${label}: ${filter[field]} ×`);
  });
  return made;
}

const asOptions = (values: readonly string[]): [string, string][] => values.map((value) => [value, value]);

export function renderToolbar({ rows }: Report): HTMLElement {
  const rules = distinct(rows.map((row) => row.diagnosis.rule)).sort();
  const modules = distinct(rows.flatMap((row) => row.diagnosis.module ?? [])).sort();
  const clear = button({ class: "link" }, clearFilter, "Clear");
  watchFilter((filter) => {
    clear.hidden = !Object.values(filter).some(Boolean);
  });
  return element(
    "div",
    { class: "toolbar", role: "search" },
    searchBox(),
    choice("outcome", "Outcome", asOptions(OUTCOME_ORDER)),
    choice("rule", "Rule", asOptions(rules)),
    modules.length > 0 && choice("module", "Module", asOptions(modules)),
    choice("restarts", "Restarts", [
      ["yes", "restarts pods"],
      ["no", "no restart"],
    ]),
    chip("cluster", "Cluster"),
    chip("state", "Cluster state"),
    clear,
  );
}
