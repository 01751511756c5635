import type { Release } from "../../appliers/release.ts";
import { groupOf, refOf } from "../../fields/object.ts";
import type { Path } from "../../fields/path.ts";
import { matchesAny, matchesGlob, parsePattern } from "../../fields/path-pattern.ts";
import { descendantsOf, nodeAt } from "../../fields/tree.ts";
import type { Diagnosis } from "../diagnosis.ts";
import type { Finding } from "../finding.ts";
import { isKept, KEEP_ANNOTATION, keptIn, ownerLine } from "../keep.ts";
import { isBookkeeping } from "../leftovers/claims.ts";
import type { LiveObject } from "../live-object.ts";
import type { Policy } from "./policy.ts";

type Exception = NonNullable<Policy["exceptions"]>[number];
type Subject = Pick<Finding, "rule" | "release" | "object">;

const KEPT_BY_UNDO = `An undo has restored this. To have it repaired again, take it out of the annotation ${KEEP_ANNOTATION}.`;

/** The policy without the exceptions whose last day has ended, in UTC. */
export function inForce(policy: Policy, now: number): Policy {
  const holds = ({ until }: Exception): boolean => !until || now < Date.parse(until) + DAY_MS;
  return policy.exceptions?.every(holds) === false
    ? { ...policy, exceptions: policy.exceptions.filter(holds) }
    : policy;
}

const DAY_MS = 24 * 3_600_000;

/** The reason of the first exception that covers all of an object's findings of one rule. */
export function exceptionFor({ exceptions = [] }: Policy, subject: Subject): string | undefined {
  return exceptions.find((exception) => !exception.paths && covers(exception, subject))?.reason;
}

/** Why what `diagnosis` has found may stay, if the policy or the mark of an undo says so. It must not be repaired. */
export function exceptionOf(live: LiveObject, release: Release | undefined, diagnosis: Diagnosis): string | undefined {
  const { rule, remedy, fatal, paths } = diagnosis;
  const changesOnlyOwners = remedy !== undefined && (remedy.edits ?? []).every(({ path }) => isBookkeeping(path));
  const isAbout = (isNamed: (path: Path) => boolean): boolean => {
    if (changesOnlyOwners && !fatal) return paths.length > 0 && paths.every(isNamed);
    return paths.some((path) => {
      const node = nodeAt(live.root, path);
      return isNamed(path) || (node !== undefined && descendantsOf(node).some((part) => isNamed(part.path)));
    });
  };

  const exception = live.options.policy.exceptions?.find((each) => {
    const patterns = each.paths?.flatMap((path) => parsePattern(path) ?? []);
    return (
      covers(each, { rule, release, object: refOf(live.object) }) &&
      (!patterns || isAbout((path) => matchesAny(patterns, path)))
    );
  });
  const kept = keptIn(live.object.metadata);
  if (exception || kept.size === 0) return exception?.reason;
  const isRestored =
    isAbout((path) => isKept(kept, path)) ||
    (changesOnlyOwners && remedy.release?.from.some(({ manager }) => kept.has(ownerLine(manager))));
  return isRestored ? KEPT_BY_UNDO : undefined;
}

/** Marks `finding` as excepted. It stays in the result, but offers no repair and fails no run. */
export function withException(finding: Finding, exception: string | undefined): Finding {
  if (exception === undefined || finding.outcome === "repaired") return finding;
  const { risks: _, ...rest } = finding;
  return { ...rest, outcome: "reported", reason: "excepted", exception };
}

/** Whether somebody still has to act on it. */
export const isOpen = ({ outcome, reason }: Pick<Finding, "outcome" | "reason">): boolean =>
  outcome !== "repaired" && reason !== "excepted";

function covers(exception: Exception, { rule, release, object }: Subject): boolean {
  const kind = object.kind.toLowerCase();
  const objectNames = [kind, `${kind}.${groupOf(object.apiVersion)}`].map((type) => `${type}/${object.name}`);
  const releaseNames = release ? [release.name, `${release.namespace ?? ""}/${release.name}`] : [];
  return (
    (exception.rule === undefined || exception.rule === rule) &&
    fits(exception.release, releaseNames) &&
    fits(exception.namespace, object.namespace ? [object.namespace] : []) &&
    fits(
      exception.object?.replace(/^[^/]+/, (type) => type.toLowerCase()),
      objectNames,
    )
  );
}

function fits(pattern: string | undefined, names: string[]): boolean {
  return pattern === undefined || names.some((name) => matchesGlob([pattern], name));
}
