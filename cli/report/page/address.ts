// The filter and the opened finding live in the page's address, so that a view can be sent on and Back returns to the last.

const FILTERS = [
  "search",
  "outcome",
  "rule",
  "module",
  "release",
  "version",
  "wave",
  "restarts",
  "cluster",
  "state",
  "gaps",
] as const;
const FIELDS = [...FILTERS, "finding"] as const;

/** An empty field lets everything through. */
export type Filter = Record<(typeof FILTERS)[number], string>;
/** `finding` is the key of the row that was opened last. */
export type View = Record<(typeof FIELDS)[number], string>;

export function currentView(): View {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(FIELDS.map((name) => [name, parameters.get(name) ?? ""])) as View;
}

export const isFiltered = (view: View): boolean => FILTERS.some((name) => view[name]);

/** Puts a view into the address without drawing it, for a change that is on the screen already. */
export function recordView(view: Partial<View>, { replace = false } = {}): void {
  const chosen = FIELDS.flatMap((name) => (view[name] ? [[name, view[name]]] : []));
  // A bare "#" would scroll to the top.
  const hash = `#${new URLSearchParams(chosen).toString().replaceAll("%2F", "/") || "all"}`;
  if (hash !== (location.hash || "#all")) history[replace ? "replaceState" : "pushState"](null, "", hash);
}

const listeners: ((view: View) => void)[] = [];

function draw(): void {
  const view = currentView();
  for (const listener of listeners) listener(view);
}

/** Calls `listener` now, and after each change. */
export function watchView(listener: (view: View) => void): void {
  if (listeners.length === 0) addEventListener("popstate", draw);
  listeners.push(listener);
  listener(currentView());
}

/** Shows a view in place of the present one. No earlier filter stays, so a count leads to all that it counted. */
export function showView(view: Partial<View>, section?: "findings" | "clusters" | "decisions"): void {
  recordView(view);
  draw();
  const target = section && document.getElementById(section);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView({ block: "start" });
}

/** Changes some filters and keeps the others. */
export function changeFilter(change: Partial<Filter>, { replace = false } = {}): void {
  recordView({ ...currentView(), ...change, finding: "" }, { replace });
  draw();
}

export const clearFilter = (): void => showView({});
