// What a reload would lose: the theme, what is unfolded, and how far the page is scrolled.
import { unfold, unfoldedIn } from "./dom.ts";

const THEME_KEY = "fieldwarden-theme";
const PLACE_KEY = "fieldwarden-place";

interface Place {
  address: string;
  generatedAt: string;
  unfolded: number[];
  top: number;
}

/** A sandboxed frame, as on many CI servers, has no storage. The page then only forgets. */
function withStorage<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = dark ? "light" : "dark";
  dataset.theme = theme;
  withStorage(() => localStorage.setItem(THEME_KEY, theme));
}

/** Call it once the page is drawn. */
export function keepPlace(main: HTMLElement, generatedAt: string): void {
  const theme = withStorage(() => localStorage.getItem(THEME_KEY));
  if (theme) document.documentElement.dataset.theme = theme;

  const place: Place | undefined = withStorage(() => JSON.parse(sessionStorage.getItem(PLACE_KEY) ?? ""));
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (place?.address === location.href && navigation?.type !== "navigate") {
    // A report that has been written anew has other rows.
    if (place.generatedAt === generatedAt) unfold(main, place.unfolded);
    scrollTo(0, place.top);
  }
  addEventListener("pagehide", () => {
    const now: Place = { address: location.href, generatedAt, unfolded: unfoldedIn(main), top: scrollY };
    withStorage(() => sessionStorage.setItem(PLACE_KEY, JSON.stringify(now)));
  });
}
