import type { FieldChange } from "../../../shared/ownership/finding.ts";
import type { Diagnosis } from "../page-data.ts";
import { element, paged } from "./dom.ts";
import { OWNER_MEANINGS } from "./words.ts";

function renderOwner({ manager, class: ownerClass }: FieldChange["owners"][number]): HTMLElement {
  const attributes = { class: "owner", "data-tone": ownerClass, title: OWNER_MEANINGS[ownerClass] };
  return element("span", attributes, element("code", {}, manager), " ", element("span", {}, ownerClass));
}

function renderChange({ path, before, after, owners }: FieldChange): HTMLElement {
  const changed = before !== after;
  return element(
    "li",
    {},
    element(
      "div",
      { class: "change-head" },
      element("code", {}, path),
      element("span", { class: "owners" }, ...owners.map(renderOwner), owners.length === 0 && "no owner"),
    ),
    before !== undefined && element(changed ? "del" : "samp", {}, before),
    after !== undefined && changed && element("ins", {}, after),
  );
}

/** Each field with its owners and values; where a finding has no values to show, its paths alone. */
export function renderDiff({ changes = [], paths }: Diagnosis): HTMLElement | undefined {
  const list = element("ul", {});
  const more =
    changes.length > 0
      ? paged(list, changes, renderChange)
      : paged(list, paths, (path) => element("li", { class: "change-head" }, element("code", {}, path)));
  return list.childElementCount > 0 ? element("div", { class: "diff" }, list, more) : undefined;
}
