import type * as z from "zod";
import { describeSize } from "./limits.ts";

/** Input that can never be used, so trying again does not help. The message quotes no value: it may be a secret. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly reason: "too-large" | "malformed" | "refused";

  constructor(reason: InputError["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function tooLarge(source: string, limit: number): InputError {
  return new InputError("too-large", `${source} is larger than the limit of ${describeSize(limit)}`);
}

export function malformedAt(source: string, line: number, problem: string): InputError {
  return new InputError("malformed", `${source}, line ${line}: ${problem}`);
}

/** Checks `value` against a schema, and names the first field that is wrong. */
export function validated<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const field = issue?.path.length ? `${issue.path.join(".")}: ` : "";
  throw new InputError("malformed", `${source}: ${field}${issue?.message}`);
}
