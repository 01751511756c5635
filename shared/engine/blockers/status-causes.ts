// A refusal, taken apart into the fields that the server objects to.

import { dig, type Json } from "../../basics/json.ts";
import { shorten } from "../../basics/words.ts";
import type { ApiError } from "../../cluster/kube-api.ts";
import { isSecret, type KubeObject } from "../../fields/object.ts";
import { field, isItem, keyStep, nameOf, type Path, type Step } from "../../fields/path.ts";
import type { StatusCause } from "../../ownership/diagnosis.ts";
import { withoutDump, withoutInvalidKey, wordsOf } from "../refusal.ts";

export interface KeyedCause extends StatusCause {
  /** The same for the same cause about a slightly different object. */
  id: string;
}

const SEGMENT = /\[([^\]]*)\]|([^.[\]]+)/g;
const PATH_IN_MESSAGE = /(?:^|\s)(\.\w[^\s:]*): /;
/** Comes only beside a real cause. */
const AFTERTHOUGHT = /some validation rules were not checked/;

export function statusCausesOf(error: ApiError, sent: KubeObject): KeyedCause[] {
  const causes = error.causes.filter(
    (cause) => cause.field && cause.field !== "patch" && !AFTERTHOUGHT.test(cause.message),
  );
  if (causes.length === 0) {
    const path = pathOf(PATH_IN_MESSAGE.exec(error.message)?.[1] ?? "", sent);
    return [{ id: String(error.status), path, message: wordsOf(error, sent) }];
  }
  return causes.map(({ field: text, reason, message }) => {
    // A slip such as `{password:hunter2}` puts a Secret's value in its key.
    const name = isSecret(sent) ? withoutInvalidKey(text) : text;
    return {
      id: `${name.replace(/\[\d+\]/g, "[]")} ${reason}`,
      path: pathOf(name === "<nil>" ? "" : name, sent),
      message: shorten(`${name}: ${isSecret(sent) ? reason : withoutDump(message)}`),
    };
  });
}

/** Causes count list items by position, where a person knows them by name. */
function pathOf(text: string, object: KubeObject): Path {
  const path: Step[] = [];
  let value: Json | undefined = object;
  for (const [, subscript, name] of text.matchAll(SEGMENT)) {
    const named = /^name=(".*")$/.exec(subscript ?? "")?.[1];
    if (named) {
      path.push(`k:{"name":${named}}`);
      value = undefined;
    } else if (/^\d+$/.test(subscript ?? "")) {
      value = Array.isArray(value) ? value[Number(subscript)] : undefined;
      path.push(value && dig(value, "name") ? keyStep(value, ["name"]) : `i:${subscript}`);
    } else {
      path.push(field(name ?? subscript ?? ""));
      value = dig(value, name ?? subscript ?? "");
    }
  }
  return path;
}

/** How many field names two paths share from the start. */
export function closeness(a: Path, b: Path): number {
  const [first = [], second = []] = [a, b].map((path) => path.filter((step) => !isItem(step)).map(nameOf));
  const parting = first.findIndex((name, index) => name !== second[index]);
  return parting < 0 ? first.length : parting;
}

/** The causes of `before` that `after` lacks, provided that `after` has no new one. */
export function settledBy(before: readonly KeyedCause[], after: readonly KeyedCause[]): KeyedCause[] {
  const settled = [...before];
  for (const { id } of after) {
    const index = settled.findIndex((cause) => cause.id === id);
    if (index < 0) return [];
    settled.splice(index, 1);
  }
  return settled;
}
