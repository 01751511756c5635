import { formatCount } from "../../../shared/basics/words.ts";
import { showView } from "./address.ts";
import { type Child, element, link, muted, paged } from "./dom.ts";

export interface Column<Item> {
  title: string;
  /** The style of its cells. */
  kind?: "number" | "time" | "wide";
  cell(item: Item): Child | Child[];
}

/** The first column names the row. On a narrow screen each row becomes a card, whose cells carry their titles. */
export function table<Item>(columns: Column<Item>[], items: Item[]): Child[] {
  const renderRow = (item: Item): HTMLElement => {
    const cells = columns.map(({ title, kind = "", cell }, index) => {
      const content = [cell(item)].flat().filter(Boolean);
      if (index === 0) return element("th", { scope: "row" }, ...content);
      return element("td", { class: kind, "data-title": title }, ...content);
    });
    return element("tr", {}, ...cells);
  };
  const titles = columns.map(({ title, kind = "" }) => element("th", { scope: "col", class: kind }, title));
  const body = element("tbody", {});
  const more = paged(body, items, renderRow);
  const head = element("thead", {}, element("tr", {}, ...titles));
  return [element("div", { class: "card table" }, element("table", {}, head, body)), more];
}

/** A column of counts, each of which leads to what it counted. */
export function countColumn<Item>(
  title: string,
  of: (item: Item) => [count: number, ...view: Parameters<typeof showView>],
): Column<Item> {
  const cell = (item: Item): Child => {
    const [count, ...view] = of(item);
    return count > 0 ? link(formatCount(count), () => showView(...view)) : muted("0");
  };
  return { title, kind: "number", cell };
}
