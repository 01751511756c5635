import { clearFilter } from "./address.ts";
import { element } from "./dom.ts";
import { toggleTheme } from "./place.ts";

function moveFocus(step: 1 | -1): void {
  const stops = [...document.querySelectorAll<HTMLElement>("#findings summary, #findings .more")].filter((stop) =>
    stop.checkVisibility(),
  );
  const direction = step === 1 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const ahead = stops.filter((stop) => (document.activeElement?.compareDocumentPosition(stop) ?? 0) & direction);
  ahead.at(step === 1 ? 0 : -1)?.focus();
}

const SHORTCUTS = [
  { key: "/", meaning: "search", act: (): void => document.getElementById("search")?.focus() },
  { key: "j", meaning: "next", act: (): void => moveFocus(1) },
  { key: "k", meaning: "previous", act: (): void => moveFocus(-1) },
  { key: "Escape", meaning: "clear filters", act: clearFilter },
  { key: "t", meaning: "light or dark", act: toggleTheme },
];

export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const act = SHORTCUTS.find(({ key }) => key === event.key && (!typing || key === "Escape"))?.act;
    const leavesSearch = event.target instanceof HTMLInputElement && event.key === "Enter";
    if (leavesSearch) moveFocus(1);
    act?.();
    if (act || leavesSearch) event.preventDefault();
  });
}

export function renderShortcuts(): HTMLElement {
  const hints = [...SHORTCUTS, { key: "Enter", meaning: "open or close" }];
  const items = hints.map(({ key, meaning }) => element("li", {}, element("kbd", {}, key), ` ${meaning}`));
  return element("ul", { class: "shortcuts", "aria-label": "Keyboard shortcuts" }, ...items);
}
