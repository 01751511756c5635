import { escaped, formatCount } from "../../../shared/basics/words.ts";

export type Child = Node | string | false | undefined;

/** Controls and direction marks could hide or reorder the text around them. */
const DECEPTIVE = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;

export function fill(parent: Element, ...children: Child[]): void {
  const present = children.filter((child) => child !== false && child !== undefined);
  parent.replaceChildren(
    ...present.map((child) => (typeof child === "string" ? new Text(escaped(child, DECEPTIVE)) : child)),
  );
}

/** The only way that the page makes elements. A string child is always text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  fill(made, ...children);
  return made;
}

export function button(
  attributes: Record<string, string>,
  onClick: () => void,
  ...children: Child[]
): HTMLButtonElement {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", onClick);
  return made;
}

export function section(id: string, title: string, ...children: Child[]): HTMLElement {
  const heading = element("h2", { id: `${id}-title` }, title);
  return element("section", { id, "aria-labelledby": heading.id, tabindex: "-1" }, heading, ...children);
}

export const link = (text: string, onClick: () => void): HTMLElement => button({ class: "link" }, onClick, text);

export const muted = (...children: Child[]): HTMLElement => element("span", { class: "muted" }, ...children);

/** `tone` names a colour of the style sheet. */
export function badge(tone: string, text: string): HTMLElement {
  return element("span", { class: "badge", "data-tone": tone }, text);
}

export interface Share {
  tone: string;
  label: string;
  count: number;
}

export function bar(shares: Share[]): HTMLElement {
  const present = shares.filter(({ count }) => count > 0);
  const segments = present.map(({ tone, count }) => {
    const segment = element("span", { "data-tone": tone });
    segment.style.flexGrow = String(count);
    return segment;
  });
  const description = present.map(({ count, label }) => `${formatCount(count)} ${label}`).join(", ") || "none";
  return element("div", { class: "bar", role: "img", "aria-label": description, title: description }, ...segments);
}

/** Calls `listener` when the reader opens or closes it. The `toggle` event also comes when the page does. */
export function onReaderToggle(details: HTMLDetailsElement, listener: (opens: boolean) => void): HTMLDetailsElement {
  details.firstElementChild?.addEventListener("click", () => listener(!details.open));
  return details;
}

/** Makes its body when it is first opened, which keeps a long list cheap. */
export function disclosure(kind: string, summary: Child[], body: () => Child[], open: boolean): HTMLDetailsElement {
  const details = element("details", { class: kind }, element("summary", {}, ...summary));
  const makeBody = (): void => {
    if (details.open && details.childElementCount === 1) details.append(element("div", { class: "body" }, ...body()));
  };
  details.addEventListener("toggle", makeBody);
  details.open = open;
  makeBody();
  return details;
}

const FIRST_PAGE = 10;
const LATER_PAGE = 100;
/** For each paged list, what makes it so long. */
const pagers = new WeakMap<Element, (length: number) => void>();

/** Moves `wanted` up to the end of the first page, if it comes later. */
export function onFirstPage<Item>(items: Item[], wanted: Item | undefined): Item[] {
  if (wanted === undefined || items.indexOf(wanted) < FIRST_PAGE) return items;
  return items.filter((item) => item !== wanted).toSpliced(FIRST_PAGE - 1, 0, wanted);
}

/** Puts the first of `items` into `list`, and returns the button that adds more. */
export function paged<Item>(list: HTMLElement, items: Item[], render: (item: Item) => HTMLElement): HTMLElement {
  const addPage = (size: number): HTMLElement | undefined => {
    const added = items.slice(list.childElementCount, list.childElementCount + size).map(render);
    list.append(...added);
    const left = items.length - list.childElementCount;
    more.hidden = left === 0;
    fill(more, `Show ${formatCount(Math.min(left, LATER_PAGE))} more`, left > LATER_PAGE && ` of ${formatCount(left)}`);
    return added[0];
  };
  const more = button({ class: "more" }, () =>
    addPage(LATER_PAGE)?.querySelector<HTMLElement>("summary, button")?.focus(),
  );
  addPage(FIRST_PAGE);
  pagers.set(list, (length) => addPage(length - list.childElementCount));
  return more;
}

export function pagedList<Item>(kind: string, items: Item[], render: (item: Item) => Child[]): HTMLElement {
  const list = element("ul", {});
  const more = paged(list, items, (item) => element("li", {}, ...render(item)));
  return element("div", { class: kind }, list, more);
}

/** The disclosures and paged lists that can be seen, in order. Each may be unfolded before the walk enters it. */
function* unfoldable(parent: Element): Generator<Element> {
  for (const child of parent.children) {
    if (child instanceof HTMLDetailsElement || pagers.has(child)) yield child;
    if (!(child instanceof HTMLDetailsElement) || child.open) yield* unfoldable(child);
  }
}

/** Whether each disclosure is open, and how long each paged list is. */
export function unfoldedIn(parent: Element): number[] {
  return [...unfoldable(parent)].map((each) =>
    each instanceof HTMLDetailsElement ? Number(each.open) : each.childElementCount,
  );
}

export function unfold(parent: Element, unfolded: number[]): void {
  const states = unfolded.values();
  for (const each of unfoldable(parent)) {
    const { value: state = 0 } = states.next();
    if (each instanceof HTMLDetailsElement) {
      each.open = state === 1;
      // The browser's own event would come too late for the walk.
      each.dispatchEvent(new Event("toggle"));
    } else if (state > each.childElementCount) pagers.get(each)?.(state);
  }
}
