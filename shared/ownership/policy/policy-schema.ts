import * as z from "zod";
import { parsePattern } from "../../fields/path-pattern.ts";
import { RULES } from "../finding.ts";

const managers = z.array(z.string().min(1).max(128));

const pathPattern = z.string().refine((text) => parsePattern(text) !== undefined, {
  error: 'expected a path such as .spec.template.spec.containers[name="app"].env[*]',
});

const fieldSelectors = z.array(
  z.strictObject({
    path: pathPattern.describe(
      "A path as findings print it. `*` matches within one step, and `**` any number of steps.",
    ),
    kinds: z.array(z.string().min(1)).optional().describe("The kinds that it holds for; by default, all."),
  }),
);

/** In YAML as kubectl reads it, a bare `off` is `false`. */
const ruleMode = z.union([z.enum(["off", "observe", "enforce"]), z.literal(false).transform(() => "off" as const)], {
  error: "expected off, observe or enforce",
});

const NEEDS_REASON = "say why these findings may stay";

const exception = z
  .strictObject({
    rule: z.enum(RULES).optional().describe("The rule of the finding."),
    release: z.string().min(1).optional().describe("A release, as NAME or NAMESPACE/NAME. `*` is a wildcard."),
    namespace: z.string().min(1).optional().describe("The object's namespace. `*` is a wildcard."),
    object: z
      .string()
      .regex(/^[^/]+\/[^/]+$/, { error: "expected KIND/NAME, such as Deployment/web" })
      .optional()
      .describe("An object, as KIND/NAME or KIND.GROUP/NAME. `*` is a wildcard."),
    paths: z
      .array(pathPattern)
      .min(1)
      .optional()
      .describe("Only the findings about these fields, written as findings print them. `*` is a wildcard."),
    until: z.iso
      .date({ error: "expected a date such as 2027-03-31" })
      .optional()
      .describe("The last day on which the exception holds, in UTC."),
    reason: z
      .string({ error: NEEDS_REASON })
      .trim()
      .min(1, { error: NEEDS_REASON })
      .max(500)
      .describe("Why these findings may stay. It is shown with each of them."),
  })
  .refine(({ rule, release, namespace, object, paths }) => Boolean(rule ?? release ?? namespace ?? object ?? paths), {
    error: "name a rule, a release, a namespace, an object or paths",
  });

export const policySchema = z
  .strictObject({
    version: z.literal(1).default(1).describe("The version of this format."),
    appliers: managers
      .default([])
      .describe(
        "The only managers that count as appliers. By default each object's applier is found from the cluster.",
      ),
    stale: managers.default([]).describe("More managers that no longer write. `*` is a wildcard."),
    manual: managers.default([]).describe("More managers that stand for a person's edits. `*` is a wildcard."),
    protected: fieldSelectors.default([]).describe("More fields that are never removed or overwritten."),
    ignored: fieldSelectors.default([]).describe("Fields that are neither changed nor reported."),
    exceptions: z
      .array(exception)
      .optional()
      .describe("Findings that are listed with their reason, but are never repaired and fail no run."),
    evidence: z
      .array(z.enum(["manifest", "ownership", "blocker"]))
      .optional()
      .describe(
        "What justifies a removal. `manifest` always does. By default: all three, but not `ownership` in a fleet.",
      ),
    revertEdits: z.boolean().default(false).describe("Take back manual edits, where they would only be reported."),
    repairMissedChanges: z
      .boolean()
      .optional()
      .describe(
        "Repair missed changes that would otherwise be held or only reported. With `false`, those under a server-side applier are never repaired.",
      ),
    rules: z
      .partialRecord(z.enum(RULES), ruleMode)
      .default({})
      .describe("A mode for each rule: `off` is silent, `observe` only reports, `enforce` (the default) repairs."),
  })
  .refine(({ appliers, stale }) => !appliers.some((name) => stale.includes(name)), {
    error: "a manager cannot be both an applier and stale",
    path: ["stale"],
  });

export function policyJsonSchema(): object {
  return { title: "fieldwarden policy", ...z.toJSONSchema(policySchema, { io: "input", target: "draft-7" }) };
}
