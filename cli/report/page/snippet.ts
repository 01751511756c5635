import type { NextStep } from "../../terminal/shown-finding.ts";
import { button, element, fill } from "./dom.ts";

const CONFIRMATION_MS = 2000;

/** Text to paste somewhere else, with a button that copies it. */
export function snippet(purpose: string, text: string): HTMLElement {
  const code = element("pre", {}, text);
  const copyText = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      fill(copy, "Copied");
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      fill(copy, "Selected");
    }
    setTimeout(() => fill(copy, "Copy"), CONFIRMATION_MS);
  };
  const copy = button({ class: "copy", "aria-live": "polite", title: `Copy: ${purpose}` }, copyText, "Copy");
  return element("figure", { class: "snippet" }, element("figcaption", {}, purpose), element("div", {}, code, copy));
}

/** Commands between which the reader chooses. */
export function snippets(steps: NextStep[]): HTMLElement | false {
  const shown = steps.map(({ purpose, command }) => snippet(purpose, command));
  return shown.length > 0 && element("div", { class: "side-by-side" }, ...shown);
}
