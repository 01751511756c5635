export function listed(names: readonly string[]): string {
  return [names.slice(0, -1).join(", "), names.at(-1)].filter(Boolean).join(" and ") || "nobody";
}

export function firstFew(items: readonly string[], most: number, separator = ", "): string {
  return items.slice(0, most).join(separator) + (items.length > most ? ` and ${items.length - most} more` : "");
}

export function formatCount(count: number): string {
  // Loading the locale data would take longer than a small scan's own work.
  return count < 1000 ? String(count) : count.toLocaleString("en");
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

const MAX_MESSAGE_LENGTH = 600;

export function shorten(text: string, length = MAX_MESSAGE_LENGTH): string {
  return text.length > length ? `${text.slice(0, length).replace(/\p{Surrogate}$/u, "")}…` : text;
}

/** Spells each of `characters` as `\uXXXX`. */
export function escaped(text: string, characters: RegExp): string {
  return text.replace(characters, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
