// From a cleared write to a repair: gate, journal, write, check.

import { randomUUID } from "node:crypto";
import { distinct } from "../basics/collections.ts";
import { type Address, ApiError } from "../cluster/kube-api.ts";
import { diff } from "../fields/diff.ts";
import { NO_FIELDS } from "../fields/field-set.ts";
import type { KubeObject } from "../fields/object.ts";
import { formatPath } from "../fields/path.ts";
import type { Finding } from "../ownership/finding.ts";
import { asDangling, newReferences } from "../ownership/safety/impact.ts";
import type { Cleared } from "../ownership/safety/judge.ts";
import { departures, effectOf, ownersIgnored } from "../ownership/write/effect.ts";
import { withOwnersSettled } from "../ownership/write/plan.ts";
import type { Images } from "../ownership/write/reversal.ts";
import { proposalOf } from "./findings.ts";
import type { PassContext } from "./pass-context.ts";
import type { PassRequest } from "./pass-request.ts";
import type { JournalEntry } from "./ports.ts";
import { followReferences } from "./preview/impact.ts";
import { isStale, wordsOf } from "./refusal.ts";

/** Asks the gate and, if it opens, journals the write. Returns the entry, or why the write is held back. */
export async function passGate(
  { run, gate, journal }: PassRequest,
  planned: Finding[],
  images: Images,
  oldRisks?: () => Promise<string[]>,
): Promise<JournalEntry | string> {
  const proposal = proposalOf(images.before, planned);
  const verdict = await gate(proposal, images.before, planned);
  if (!verdict.open) return verdict.reason;
  const at = new Date().toISOString();
  const entry: JournalEntry = { version: 1, id: randomUUID(), run, at, proposal, images, oldRisks: await oldRisks?.() };
  await journal.begin(entry);
  return entry;
}

export interface Committed {
  /** Gives a planned finding the outcome of the write. */
  conclude(planned: Finding): Finding;
  written?: KubeObject;
}

/** Makes the write, if the gate allows, and holds the answer against its preview. Throws a 409 if it has come too late. */
export async function commit(
  context: PassContext,
  address: Address,
  cleared: Cleared,
  planned: Finding[],
): Promise<Committed> {
  const { request, writer } = context;
  const { plan, after, live } = cleared.trial;
  const before = live.object;
  const images = { before, after: withOwnersSettled(plan, after) };
  const entry = await passGate(request, planned, images, () => oldRisksOf(context, images, planned));
  if (typeof entry === "string") return { conclude: (finding) => ({ ...finding, heldBack: entry }) };
  const failed = (why: string): Committed => ({
    conclude: (finding) => ({
      ...finding,
      outcome: "failed",
      reason: "error",
      message: `${finding.message} ${why}`,
      journalEntry: entry.id,
    }),
  });

  let stands = false;
  try {
    const { response, settled } = await writer.write(address, cleared, (outcome) => {
      stands = outcome === "written" || outcome === "undoing";
      return request.journal.mark(entry, outcome);
    });
    const isAsPreviewed = diff(after, response, NO_FIELDS).length === 0;
    const strays = isAsPreviewed ? [] : departures(plan, effectOf(before, after), effectOf(before, response));
    const paths = distinct(strays.map(({ path }) => formatPath(path)));
    const fault =
      paths.length > 0 ? `it differs from its preview at ${paths.join(", ")}` : ownersIgnored(plan, response);
    if (fault) return failed(`The write was made, but ${fault}.`);
    return {
      conclude: ({ reason: _, ...finding }) => ({ ...finding, outcome: "repaired", journalEntry: entry.id }),
      written: settled,
    };
  } catch (error) {
    if (!(error instanceof ApiError) || (isStale(error) && !stands)) throw error;
    const words = wordsOf(error, before);
    return failed(
      stands ? `The values were written, but what had to follow failed: ${words}.` : `The write failed: ${words}.`,
    );
  }
}

/** The references that led nowhere before the repair, and the risks that were accepted with it. */
async function oldRisksOf(context: PassContext, { before, after }: Images, planned: Finding[]): Promise<string[]> {
  const { dangling } = await followReferences(context, newReferences(after, before), before, context.oldReferences);
  return [...dangling.map(asDangling), ...planned.flatMap(({ risks = [] }) => risks)].map(({ message }) => message);
}
