const PLAIN_WORD = /^[\w@%+:,./-][\w@%+=:,./-]*$/;
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** One argument for bash or zsh. Invisible characters are spelled out: a terminal acts on them as they are pasted. */
export function shellWord(text: string): string {
  if (PLAIN_WORD.test(text)) return text;
  const asBytes = (character: string): string => encodeURIComponent(character).replaceAll("%", "\\x");
  return `'${text.replaceAll("'", "'\\''").replace(INVISIBLE, (character) => `'$'${asBytes(character)}''`)}'`;
}

export const shellLine = (words: string[]): string => words.map(shellWord).join(" ");

/** Each value is joined to its flag, so that one that starts with a dash is not read as another flag. */
export function flagsOf(values: Record<string, string | string[] | boolean | undefined>): string[] {
  return Object.entries(values).flatMap(([flag, value]) =>
    value === true ? [`--${flag}`] : [value || []].flat().map((each) => `--${flag}=${each}`),
  );
}
