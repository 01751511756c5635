// Reads the command line of a Go program, by the rules of its flag library and one table of its flags.
import { distinct } from "../../../shared/basics/collections.ts";
import { listed } from "../../../shared/basics/words.ts";
import { AS_BEFORE } from "../../terminal/shown-finding.ts";

/**
 * Flags in groups, by what they mean for an upgrade. `values,f=` is `--values` or `-f`, and takes a value. `set=*` takes
 * one that is never printed. After a `~` come the values that it may have, where its program is not asked.
 * A flag of the group `notModelled` is refused, like one that the table lacks.
 */
export type FlagTable = Record<string, string[]>;

export interface Flag {
  name: string;
  short: string | undefined;
  group: string;
  takesValue: boolean;
  isSecret: boolean;
  accepts: RegExp;
}

export interface GivenFlag extends Flag {
  /** Absent for a bare switch. */
  value: string | undefined;
}

export function flagsIn(table: FlagTable): Flag[] {
  return Object.entries(table).flatMap(([group, entries]) =>
    entries.map((text) => {
      const [entry = "", values = ".*"] = text.split("~");
      const accepts = new RegExp(`^(?:${values})$`, "s");
      const [name = "", short] = entry.replace(/=.*/, "").split(",");
      return { name, short, group, accepts, takesValue: entry.includes("="), isSecret: entry.endsWith("*") };
    }),
  );
}

/** With its value attached, so that no flag can swallow the word after it. */
export const wordOf = ({ name, value }: GivenFlag): string =>
  value === undefined ? `--${name}` : `--${name}=${value}`;

export class CommandLine {
  readonly program: string;
  /** The words that are no flags, from the subcommand on. */
  readonly operands: string[] = [];
  readonly flags: GivenFlag[] = [];
  /** As typed, but for secret values. */
  readonly shown: string[];

  /** Throws on a flag whose meaning is not known. */
  constructor([program = "", ...words]: string[], table: FlagTable) {
    this.program = program;
    this.shown = [program];
    const known = flagsIn(table);
    const strange: string[] = [];
    for (let word = words.shift(); word !== undefined; word = words.shift()) {
      if (word === "--" || word === "-" || !word.startsWith("-")) {
        const operands = word === "--" ? words.splice(0) : [word];
        this.operands.push(...operands);
        this.shown.push(
          ...(word === "--" ? [word] : []),
          ...operands.map((each) => (hasLogin(each) ? AS_BEFORE : each)),
        );
        continue;
      }
      const typed = [word];
      const found = flagsInWord(word, known, strange).map((flag): GivenFlag => {
        if (!flag.takesValue || flag.value !== undefined) return flag;
        if (words.length === 0) throw new Error(`--${flag.name} needs a value`);
        typed.push(words[0] as string);
        return { ...flag, value: words.shift() };
      });
      this.flags.push(...found);
      const odd = found.filter(({ value, accepts }) => value !== undefined && !accepts.test(value));
      strange.push(...odd.map(({ name }) => `that value of --${name}`));
      const hidden = found.map((flag) => (mustHide(flag) ? { ...flag, value: AS_BEFORE } : flag));
      this.shown.push(...(found.some(mustHide) ? hidden.map(wordOf) : typed));
    }
    if (strange.length > 0) throw new Error(`fieldwarden does not know what ${listed(distinct(strange))} would do`);
  }

  get secretFlags(): GivenFlag[] {
    return this.flags.filter(({ isSecret }) => isSecret);
  }

  all(name: string): string[] {
    return this.flags.filter((flag) => flag.name === name).map(({ value = "true" }) => value);
  }

  /** The last one counts. An empty one is as good as none. */
  value(name: string): string | undefined {
    return this.all(name).at(-1) || undefined;
  }

  isOn(name: string): boolean {
    return isTrue(this.value(name));
  }

  wordsOf(...groups: string[]): string[] {
    return this.flags.filter(({ group }) => groups.includes(group)).map(wordOf);
  }
}

export const isTrue = (text = ""): boolean => /^(1|t|true)$/i.test(text);

const hasLogin = (text: string): boolean => /:\/\/[^/]*:[^/]*@/.test(text);
const mustHide = ({ isSecret, value = "" }: GivenFlag): boolean => isSecret || hasLogin(value);

/** One word may hold several short flags, as in `-in shop`. */
function flagsInWord(word: string, known: Flag[], strange: string[]): GivenFlag[] {
  const isLong = word.startsWith("--");
  const [, name = "", rest = ""] = (isLong ? /^--([^=]*)(.*)$/s : /^-(.)(.*)$/s).exec(word) ?? [];
  const flag = known.find((each) => (isLong ? each.name : each.short) === name);
  if (!flag || flag.group === "notModelled") {
    strange.push(`${isLong ? "--" : "-"}${name}`);
    return [];
  }
  if (rest.startsWith("=")) return [{ ...flag, value: rest.slice(1) }];
  if (flag.takesValue || rest === "") return [{ ...flag, value: rest || undefined }];
  return [{ ...flag, value: undefined }, ...flagsInWord(`-${rest}`, known, strange)];
}
