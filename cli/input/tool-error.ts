// What may be shown of another program's error. Parsers quote their input, and that may be a Secret.
const MAX_LENGTH = 1000;

/** A document, as JSON or as Go prints it. */
const DUMP = /['"]?(?:\{\\*"|&\{|map\[)(?:.*[}\]]['"]?|.*)/g;
const QUOTED = /(?<!\w)(?:"(?:[^"\\]|\\.)*"|'.*?'(?!\w)|`[^`]*`)/g;
/** What follows these words names something: a file, a kind, a field, an object or a flag. */
const BEFORE_A_NAME =
  /\b(?:at|chart|decode|executing|field|file|for|from|function|group|kind|matching|name:?|namespace:?|object|path|project|recognize|release|resource|template|try|user|validating|var|version) $/i;

/** `args` are the words that the program was given, which it may quote back. */
export function errorIn(printed: string, args: string[]): string {
  // Warnings and debug lines come before the error.
  const error = printed.slice(Math.max(0, printed.search(/^error: /im))).replace(/^error: (UPGRADE FAILED: )?/i, "");
  const text = error.replace(/\s+/g, " ").trim().replace(DUMP, "(document)");
  const isName = (quoted: string, at: number): boolean =>
    quoted.length === 2 ||
    args.includes(quoted.slice(1, -1)) ||
    BEFORE_A_NAME.test(text.slice(Math.max(0, at - 20), at));
  return text.replace(QUOTED, (quoted, at: number) => (isName(quoted, at) ? quoted : "(value)")).slice(0, MAX_LENGTH);
}
