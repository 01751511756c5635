// The conflicts with which the server answers an apply that is not forced.

import { ApiError } from "../../cluster/kube-api.ts";
import { fromFieldsV1, membersOf } from "../../fields/field-set.ts";
import type { KubeObject } from "../../fields/object.ts";
import { field, formatPath } from "../../fields/path.ts";
import { shapeOf } from "../../fields/tree.ts";
import type { Conflict } from "../../ownership/diagnosis.ts";

const HOLDER = /^conflict with "(.*?)"(?: with subresource "(.*?)")?(?: using (\S+).*)?$/;

/** Returns none for any other error. */
export function conflictsIn(error: unknown, live: KubeObject): Conflict[] {
  const causes =
    error instanceof ApiError ? error.causes.filter(({ reason }) => reason === "FieldManagerConflict") : [];
  return causes.map(({ field: text, message }) => {
    const [, manager = message, subresource, apiVersion] = HOLDER.exec(message) ?? [];
    // The server names the API version of an Update entry only.
    const operation = apiVersion ? "Update" : "Apply";
    const holder = live.metadata.managedFields?.find(
      (entry) =>
        entry.manager === manager &&
        entry.operation === operation &&
        entry.subresource === subresource &&
        entry.apiVersion === (apiVersion ?? entry.apiVersion),
    );
    // The text alone is ambiguous, since a key may have dots in it.
    const path = membersOf(fromFieldsV1(holder?.fieldsV1)).find((held) => formatPath(held) === text);
    return { path: path ?? [field(text.slice(1))], holder: holder ?? { manager, operation } };
  });
}

/** A holder that the server has made up has no entry to find the field in. The result of a forced apply has the field. */
export function placedIn(forced: KubeObject | undefined, conflict: Conflict): Conflict {
  if (conflict.holder.fieldsV1 || !forced) return conflict;
  const path = membersOf(shapeOf(forced)).find((each) => formatPath(each) === formatPath(conflict.path));
  return { ...conflict, path: path ?? conflict.path };
}
