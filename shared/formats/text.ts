import { malformedAt } from "./input-error.ts";

/** PowerShell redirects write UTF-16. Without a byte order mark, the zero half of the first character gives it away. */
export function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return "utf-16be";
  return "utf-8";
}

/** Refuses any other encoding, since a guess would change values. */
export function decodeText(bytes: Uint8Array, source: string): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const damaged = new TextDecoder(encoding).decode(bytes);
    const line = 1 + countLineBreaks(damaged.slice(0, damaged.indexOf("\uFFFD")));
    throw malformedAt(source, line, `not valid ${encoding.toUpperCase()} text; save the file as UTF-8`);
  }
}

export function countLineBreaks(text: string): number {
  return occurrences(text, "\n");
}

export function occurrences(text: string, character: string): number {
  let count = 0;
  for (let at = text.indexOf(character); at !== -1; at = text.indexOf(character, at + 1)) count++;
  return count;
}
