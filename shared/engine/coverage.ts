// How many objects a pass has checked, and why it has not checked the others.
import { IGNORE_ANNOTATION } from "../appliers/ignore.ts";
import { firstFew } from "../basics/words.ts";
import type { Skip, SkipReason } from "../ownership/skips.ts";

export interface Skipped {
  reason: SkipReason;
  count: number;
  /** What was skipped, and what to do about it. */
  message: string;
}

export interface Coverage {
  checked: number;
  skipped: Skipped[];
}

const GAPS: readonly SkipReason[] = [
  "unreadable-record",
  "version-mismatch",
  "no-dry-run",
  "not-compared",
  "upgrading",
  "not-listed",
  "not-tried",
  "error",
];

/** Whether these objects should have been checked, so that having no findings does not mean that all is well. */
export const isGap = ({ reason }: Pick<Skipped, "reason">): boolean => GAPS.includes(reason);

/** What a reason's count is of. */
export const unitOf = (reason: SkipReason): string =>
  reason === "not-listed" ? "kind" : reason === "no-list" ? "release" : "object";

const MESSAGES: Record<SkipReason, (details: string) => string> = {
  "unknown-applier": (managers) =>
    `No known deployer applies these. They were written by ${managers}: if one of these deploys them, name it with --applier.`,
  "unreadable-record": (why) =>
    `Their release's record cannot be read (${why}). A check needs the rights to list and get Secrets in the release's namespace, and a record that is whole.`,
  "version-mismatch": (objects) =>
    `The manifest that is given as running does not fit ${objects}, so it is no evidence for these. Give the version that is really running.`,
  "no-dry-run": () =>
    "These differ from their manifests in ways that only a dry run can judge. Run it again with the right to patch them; a scan still writes nothing.",
  "not-compared": (objects) =>
    `A release lists these, and they could not be compared with what it declares: ${objects}. Have the deployer apply them again, or give the running version with -f.`,
  "no-list": (releases) =>
    `The cluster does not show what these list, so an object that they lack was not looked for: ${releases}.`,
  "not-listed": (kinds) =>
    `These kinds could not be listed: ${kinds}. Run it again with the right to list them, or when their API answers.`,
  error: (objects) => `Checking these failed: ${objects}. The errors say why.`,
  upgrading: (releases) =>
    `An upgrade is unfinished in ${releases}, so only what blocks it was looked for. Run the upgrade again or roll it back, and then scan again. A pending one that nothing is deploying any more has to be rolled back.`,
  undone: () =>
    `A repair of these was undone. Take off the annotation ${IGNORE_ANNOTATION} to have them checked again.`,
  ignored: () => `These, or their namespaces, are annotated ${IGNORE_ANNOTATION}.`,
  "opted-out": (why) => `Their deployer leaves these alone: ${why}.`,
  "being-deleted": () => "These, or their namespaces, are being deleted.",
  "not-deployed": () => "Controllers or people made these, not a deployer.",
  "not-tried": (problems) => `The coming version of these could not be tried. ${problems}`,
};

/** Enough to say "and more". */
const DETAILS_KEPT = 50;

export class CoverageTally {
  #checked = 0;
  readonly #skipped = new Map<SkipReason, { count: number; details: Set<string> }>();

  /** With no `skip`, the object was checked. */
  count(skip: Skip | undefined): void {
    if (!skip) return void this.#checked++;
    const tally = this.#skipped.get(skip.reason) ?? { count: 0, details: new Set() };
    tally.count++;
    if (tally.details.size < DETAILS_KEPT) tally.details.add(skip.detail);
    this.#skipped.set(skip.reason, tally);
  }

  /** For a cause that no object has been counted for. */
  countOnce(skip: Skip): void {
    if (!this.#skipped.get(skip.reason)?.details.has(skip.detail)) this.count(skip);
  }

  get coverage(): Coverage {
    const skipped = (Object.keys(MESSAGES) as SkipReason[]).flatMap((reason) => {
      const { count, details } = this.#skipped.get(reason) ?? {};
      return count && details ? [{ reason, count, message: MESSAGES[reason](firstFew([...details].sort(), 4)) }] : [];
    });
    return { checked: this.#checked, skipped };
  }
}
