// What the fleet spreads: one change to one field. Across its clusters, people know it as a cause.

import { z } from "zod";
import { distinct } from "../../basics/collections.ts";
import { shorten } from "../../basics/words.ts";
import { groupOf } from "../../fields/object.ts";
import type { FieldChange, Finding } from "../../ownership/finding.ts";
import { moduleNameOf, NO_MODULE, sha256 } from "./names.ts";

const ID_LENGTH = 12;
const MAX_FIELDS = 12;
/** A number, a digest, or the suffix that Kustomize gives to what it generates. */
const GENERATED = /^(\d+|(?=.*\d)[0-9a-f]{6,}|[24-9bcdfghkmt]{10})$/;
/** Where the keys begin that a chart's author chose, and that may therefore hold a name. */
const FIRST_KEY = /\[|\.(?:data|binaryData|labels|annotations)\./;
/** A map's key, a list's item, or else a field of a container, of a pod or of the spec. */
const WHOLE_FIELD =
  /^.*?\.(?:data|binaryData|labels|annotations)\..*|^.*?\[(?!\*)[^\]]*\]|^(?:.*(?:\[\*\]|\.template\.spec)|\.[^.]+)\.[^.]+/s;

export const changeSchema = z.lazy(() =>
  z.object({
    id: z.string(),
    module: z.string(),
    /** For people, such as `orphaned-field on ConfigMap settings (.data.host)`. */
    title: z.string(),
    /** It is tried on one cluster first. One that only changes owners, and has no risk, takes a whole wave at once. */
    isStaged: z.boolean(),
    /** What it touches, with no word of the object or the module. See `areAlike`. */
    fields: z.array(z.string()),
  }),
);
export type Change = z.output<typeof changeSchema>;

export interface Place {
  cluster: string;
  module: string;
  /** A published module has one name in the whole fleet, so every word of it counts. */
  isPublished: boolean;
}

export type Repair = Pick<Finding, "rule" | "object" | "paths" | "changes" | "risks" | "release"> &
  Partial<Pick<Finding, "restartsPods" | "irreversible">>;

/** The id leaves out the names that differ between clusters, and the version, which a harmful change can outlive. */
export function changeOf({ cluster, module, isPublished }: Place, repair: Repair): Change {
  const { rule, object, paths, changes = [], risks = [], release } = repair;
  const { apiVersion, kind, name, namespace = "" } = object;
  const deployed = release ? moduleNameOf(release) : module;
  const app = isPublished ? module : lessOwnNames(wordsOf(module === NO_MODULE ? deployed : module), [cluster]);
  const role = lessOwnNames(
    wordsOf(name).filter((word) => ![deployed, module].flatMap(wordsOf).includes(word)),
    [cluster, namespace],
  );
  const anonymous = withoutNames([name, deployed, namespace], cluster);
  const inKeys = (path: string): string => {
    const start = path.search(FIRST_KEY);
    return start < 0 ? path : path.slice(0, start) + anonymous(path.slice(start));
  };

  const edits = changes.map(({ path, after }) => [inKeys(inAnyContainer(path)), after && anonymous(after)].join(" "));
  const codes = distinct(risks.map(({ code }) => code)).sort();
  const isStaged = edits.length + risks.length > 0 || Boolean(repair.irreversible || repair.restartsPods);
  // Which fields change hands differs with each cluster's past, and makes no other change of it.
  const what = edits.length > 0 ? distinct(edits).sort() : rule;
  const gist = [app, groupOf(apiVersion), kind, role, what, codes, isStaged];
  const reached = changes.length > 0 ? changes : (paths.length > 0 ? paths : [`.${rule}`]).map((path) => ({ path }));
  const touched = reached.flatMap(fieldsOf).flatMap((field) => [field, inKeys(field)]);
  // To give a field another owner is not like editing it.
  const subject = changes.length > 0 ? kind : `owners of ${kind}`;
  const shown = `${shorten(paths[0] ?? ".", 120)}${paths.length > 1 ? ` and ${paths.length - 1} more` : ""}`;
  return {
    id: sha256(JSON.stringify(gist)).slice(0, ID_LENGTH),
    module,
    title: `${rule} on ${kind} ${name} (${shown})`,
    isStaged,
    fields: distinct(touched.map((field) => shorten(subject + field, 200))).slice(0, MAX_FIELDS),
  };
}

/**
 * Whether two changes touch the same field of the same kind. Names cannot show whether they are one change to objects
 * that are named apart, or two. So neither proves the other, and neither is tried while the other may be harmful.
 */
export function areAlike(first: Pick<Change, "fields">, second: Pick<Change, "fields">): boolean {
  const covers = (whole: string, part: string): boolean => part === whole || part.startsWith(`${whole}[`);
  return first.fields.some((one) => second.fields.some((other) => covers(one, other) || covers(other, one)));
}

/** What is left of a title, or of a message that has one, is the same for all the changes of one object. */
export const withoutFields = (text: string): string => text.replace(/ \(\..*?\)(?= in |$)/s, "");

/** For a repair that the engine has not itemised. */
export function byField<Whole extends Repair>(repair: Whole): Whole[] {
  const { changes = [] } = repair;
  if (changes.length < 2) return [repair];
  return changes.map((change) => ({ ...repair, paths: [change.path], changes: [change] }));
}

const wordsOf = (name: string): string[] => name.toLowerCase().split(/[-_.:]+/);

/** A name that has nothing else keeps its words: `web` is still `web` in the namespace `web`. */
function lessOwnNames(words: string[], ownNames: string[]): string {
  const unwanted = [
    ...ownNames.map((own) => (word: string) => wordsOf(own).includes(word)),
    (word: string) => GENERATED.test(word),
  ];
  const less = (left: string[], isUnwanted: (word: string) => boolean): string[] =>
    left.every(isUnwanted) ? left : left.filter((word) => !isUnwanted(word));
  return unwanted.reduce(less, words).join("-");
}

/** The cluster's name is also found as a variable would spell it. */
function withoutNames(names: string[], cluster: string): (text: string) => string {
  const spellings = [...names, cluster, cluster.toUpperCase().replace(/\W/g, "_")].filter(Boolean);
  const patterns = spellings.sort((a, b) => b.length - a.length).map((name) => name.replace(/\W/g, "\\$&"));
  const pattern = new RegExp(`(?<![A-Za-z0-9])(?:${patterns.join("|")})(?![A-Za-z0-9=])`, "g");
  return (text) => text.replace(pattern, "*");
}

/** Charts often name a container after its release. */
const inAnyContainer = (path: string): string => path.replace(/(ontainers)\[name="[^"]*"\](?=\.)/, "$1[*]");

function fieldsOf({ path, before = "" }: Pick<FieldChange, "path" | "before">): string[] {
  const anywhere = inAnyContainer(path);
  const field = WHOLE_FIELD.exec(anywhere)?.[0] ?? anywhere;
  // A list that has lost its owners is shown whole, where other clusters show its items.
  const key = field.endsWith(".volumeMounts") ? "mountPath" : "name";
  const items = before.startsWith("[") ? [...before.matchAll(new RegExp(`"${key}":("[^"]*")`, "g"))] : [];
  return [field, ...items.map(([, name]) => `${field}[${key}=${name}]`)];
}
