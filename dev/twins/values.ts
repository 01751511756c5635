// Objects as flat maps, which are easy to compare.
import type { Json, JsonObject } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";

/** JSON text by place, such as `Deployment.spec.template.spec.containers[name="app"].image`. */
export type Values = Map<string, string>;

const KEYED_LISTS = /^(containers|env|volumes|volumeMounts|ports)$/;
const LIST_KEYS = ["mountPath", "containerPort", "port", "name"];
/** These differ between twins, or are notes of the tools, whose effect shows in the next step. */
const BOOKKEEPING = [
  /^\w+\.(apiVersion|kind|status|spec\.finalizers)\b/,
  /^\w+\.metadata\.(?!labels|annotations)/,
  /\.(clusterIPs?|nodePort)$/,
  /\.labels\.(app\.kubernetes\.io\/managed-by|kubernetes\.io\/metadata\.name)$/,
  /\.annotations\.(meta\.helm\.sh|kubectl\.kubernetes\.io|fieldwarden)\//,
];

export function valuesOf(objects: KubeObject[]): Values {
  const leaves = objects.flatMap((object) => leavesOf(object.kind, object as JsonObject));
  return new Map(leaves.filter(([place]) => !BOOKKEEPING.some((pattern) => pattern.test(place))));
}

function leavesOf(place: string, node: Json | undefined): [string, string][] {
  if (typeof node !== "object" || node === null || Array.isArray(node)) return [[place, JSON.stringify(node)]];
  return Object.entries(node).flatMap(([name, child]) =>
    KEYED_LISTS.test(name)
      ? (child as JsonObject[]).flatMap((item) => leavesOf(`${place}.${name}[${keyOf(item)}]`, item))
      : leavesOf(`${place}.${name}`, child),
  );
}

function keyOf(item: JsonObject): string {
  const key = LIST_KEYS.find((each) => each in item) ?? "";
  return `${key}=${JSON.stringify(item[key])}`;
}

/** The values of `values` that `other` lacks, or has otherwise. */
export const beyond = (values: Values, other: Values): Values =>
  new Map([...values].filter(([place, value]) => other.get(place) !== value));

export const placesThatDiffer = (one: Values, other: Values): string[] => [
  ...new Set([...beyond(one, other).keys(), ...beyond(other, one).keys()]),
];

const wordsOf = (place: string): string =>
  `${place
    .replace(/,protocol="TCP"/g, "")
    .match(/[\w-]+/g)
    ?.join(" ")} `;

/** Whether one place is, or lies within, the other, however each is quoted. */
export function overlap(one: string, other: string): boolean {
  const [first, second] = [wordsOf(one), wordsOf(other)];
  return first.startsWith(second) || second.startsWith(first);
}
