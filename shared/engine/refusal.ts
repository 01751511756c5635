// What the server's errors mean for a plan.
import { harmlessPartOf } from "../basics/harmless-words.ts";
import { shorten } from "../basics/words.ts";
import { ApiError } from "../cluster/kube-api.ts";
import { isSecret, type ObjectRef } from "../fields/object.ts";

/** The object has changed or gone since it was read. */
export function isStale(error: unknown): error is ApiError {
  return error instanceof ApiError && (error.status === 409 || error.status === 404);
}

/** RBAC says no to the request as such, whatever is in it. */
export function lacksRights(error: unknown): boolean {
  // Older servers give no reason when an apply would create an object that may not be created.
  const isDenial = /cannot \w+ resource|is forbidden: *(RBAC: .*)?$/;
  return error instanceof ApiError && error.status === 403 && isDenial.test(error.message);
}

/** Validation or admission objects to what was sent, and would again. */
export function isRefusal(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  // The allocator, which runs before validation, has no proper status for this.
  if (error.status === 500) return error.message.includes("duplicate nodePort");
  return [400, 403, 422].includes(error.status) && !lacksRights(error);
}

/** An apply answers 500 to a repeated list key, an undeclared field or a wrong type. That is no passing trouble. */
export function isUnreadableManifest(error: unknown): error is ApiError {
  return (
    error instanceof ApiError &&
    error.status === 500 &&
    /typed patch object|smd typed|failed to (merge|prune|convert new object)/.test(error.message)
  );
}

/** The server quotes the values that it objects to, so of a Secret we pass on only which fields they were. */
export function wordsOf(error: ApiError, object: Pick<ObjectRef, "apiVersion" | "kind">): string {
  if (isSecret(object) && !lacksRights(error)) {
    const causes = error.causes.map(({ field, reason }) => `${withoutInvalidKey(field)}: ${reason}`);
    const known = [harmlessPartOf(error.message) ?? [], causes].flat().join(", ");
    return shorten(`HTTP ${error.status} ${known} (the rest may quote the Secret)`);
  }
  const causes = error.causes
    .filter(({ field }) => field)
    .map(({ field, message }) => `${field}: ${withoutDump(message)}`);
  return shorten(causes.join("; ") || error.message);
}

/** `Invalid value: {…a whole struct…}: field is immutable` says it all in its last words. */
export function withoutDump(message: string): string {
  return message.replace(/^Invalid value: (?:[\w.&*[\]]*[{[].*[}\]]|".{200,}"): /s, "");
}

/** A key that is not valid is often a value that has slipped into its place. */
export function withoutInvalidKey(field: string): string {
  return field.replace(/\[(?![-.\w]+\]$).*/s, "");
}
