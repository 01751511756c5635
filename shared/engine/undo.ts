import { listed } from "../basics/words.ts";
import { type Address, ApiError, type KubeApi } from "../cluster/kube-api.ts";
import { Resources } from "../cluster/resources.ts";
import { groupOf, versionOf } from "../fields/object.ts";
import { formatPath, samePath } from "../fields/path.ts";
import { shapeOf } from "../fields/tree.ts";
import { isDefinition } from "../kinds/custom-resource-definition.ts";
import { UNDECLARED } from "../ownership/desired-state.ts";
import { NO_FACTS } from "../ownership/diagnosis.ts";
import type { Finding, Outcome, Reason, Risk } from "../ownership/finding.ts";
import { KEEP_ANNOTATION, KEEP_MARK } from "../ownership/keep.ts";
import { liveObjectOf } from "../ownership/live-object.ts";
import { showChanges } from "../ownership/redaction.ts";
import { restartsPods } from "../ownership/safety/disruption.ts";
import { isCleared, judge, risksIn } from "../ownership/safety/judge.ts";
import { trialOf } from "../ownership/safety/trial.ts";
import { effectOf } from "../ownership/write/effect.ts";
import { changedSince, markOfUndo, reversalOf, showsWrite } from "../ownership/write/reversal.ts";
import { retryOnConflict } from "./conflicts.ts";
import { dryRun } from "./dry-run.ts";
import { withId } from "./findings.ts";
import { PassContext } from "./pass-context.ts";
import type { Journal, JournalEntry } from "./ports.ts";
import { examine } from "./preview/verdicts.ts";
import { isRefusal, wordsOf } from "./refusal.ts";

export interface Undoing {
  api: KubeApi;
  journal: Journal;
  entry: JournalEntry;
  dryRun?: boolean;
  /** Whether a person has accepted this held undo. By default none is. */
  accepts?(held: Finding): boolean;
}

/** Restores the values and owners that one write changed. Safe to repeat, also after a crash midway. */
export async function undoEntry(request: Undoing): Promise<Finding> {
  const { entry } = request;
  if (entry.proposal.irreversible)
    return findingOf(entry, "blocked", "This repair was irreversible, as its finding said.", "would-lose-data");
  try {
    return await retryOnConflict(() => undoOnce(request));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const words = wordsOf(error, entry.proposal.object);
    return isRefusal(error)
      ? findingOf(entry, "blocked", `The server refuses the earlier values: ${words}.`, "server-refuses")
      : findingOf(entry, "failed", `The undo failed: ${words}.`);
  }
}

/** For an entry that a crash left pending. */
export async function settleEntry(api: KubeApi, entry: JournalEntry): Promise<"written" | "abandoned"> {
  // A migration rewrites other objects than the one in its images, and nothing shows how far it got.
  if (isDefinition(entry.proposal.object) && entry.proposal.rules.includes("crd-version")) return "written";
  const address = await addressOf(api, entry);
  const live = address && (await api.get(address));
  return live && showsWrite(entry.images, live) ? "written" : "abandoned";
}

async function undoOnce({ api, journal, entry, dryRun: isPreview, accepts }: Undoing): Promise<Finding> {
  const { images, proposal } = entry;
  const address = await addressOf(api, entry);
  if (!address) return findingOf(entry, "blocked", `${proposal.object.apiVersion} is no longer served.`);
  const live = await api.get(address);
  if (!live || live.metadata.deletionTimestamp)
    return findingOf(entry, "blocked", "The object has been deleted since the repair.");
  if (live.metadata.uid !== proposal.uid)
    return findingOf(entry, "blocked", "The object has been deleted and created again since the repair.");
  const changed = changedSince(images, live).map(formatPath);
  if (changed.length > 0) {
    return {
      ...findingOf(entry, "blocked", `The repair cannot be undone: ${listed(changed.slice(0, 5))} changed after it.`),
      paths: changed,
    };
  }

  const context = PassContext.aside({ api, attended: true });
  const plan = reversalOf(images, live, [markOfUndo(images, live)]);
  const answer = await dryRun(api, address, plan.patch);
  if (answer.refusal) throw answer.refusal;
  const undone = liveObjectOf(live, { ...UNDECLARED, current: images.before }, context.request);
  const trial = { ...trialOf(undone, NO_FACTS, [], { plan, ...answer }), isUndo: true };
  const { checks } = await examine(context, address, trial);
  const isOld = ({ code, message }: Risk): boolean =>
    code === "belongs-together" || (entry.oldRisks?.includes(message) ?? false);
  const verdict = judge(trial, checks, isOld);
  const risks = isCleared(verdict) ? [] : risksIn(verdict);

  const effect = effectOf(live, answer.after).filter(({ path }) => !samePath(path, KEEP_MARK));
  const changes = showChanges(live, [], shapeOf(images.before, live), effect);
  const message = `Values and owners as before the repair. They are left alone for as long as the annotation ${KEEP_ANNOTATION} lists them.`;
  const shown = (outcome: Outcome, reason?: Reason): Finding =>
    findingOf(entry, outcome, message, reason, {
      ...(changes.length > 0 ? { paths: changes.map(({ path }) => path), changes } : {}),
      ...(risks.length > 0 ? { risks } : {}),
      restartsPods: restartsPods(live, effect),
    });
  const held = shown("reported", "held");
  // Version 0.1 did not journal which harms were there before. So its undo shows them, and cannot call one new.
  const isAccepted = (): boolean => !entry.oldRisks || (accepts?.(held) ?? false);
  const cleared = isCleared(verdict) ? verdict : judge(trial, checks, isAccepted);
  if (!isCleared(cleared)) return held;
  if (isPreview) return shown("planned");

  await journal.mark(entry, "undoing");
  await context.writer.write(address, cleared);
  await journal.mark(entry, "undone");
  return shown("repaired");
}

/** In the API version of the images, in which alone their paths hold. */
async function addressOf(api: KubeApi, { proposal }: JournalEntry): Promise<Address | undefined> {
  const { apiVersion, kind, namespace, name } = proposal.object;
  const resource = await new Resources(api).find({ type: kind, group: groupOf(apiVersion) }, versionOf(apiVersion));
  return resource?.apiVersion === apiVersion ? { resource, namespace, name } : undefined;
}

const USUAL_REASONS: Partial<Record<Outcome, Reason>> = {
  planned: "not-made",
  blocked: "changed-since",
  failed: "error",
};

function findingOf(
  { id, proposal }: JournalEntry,
  outcome: Outcome,
  message: string,
  reason = USUAL_REASONS[outcome],
  shown: Partial<Finding> = {},
): Finding {
  const { cluster, object, rules, paths, uid } = proposal;
  const rule = rules[0] ?? "orphaned-field";
  const finding = {
    cluster,
    object,
    rule,
    outcome,
    reason,
    paths,
    managers: [],
    restartsPods: false,
    message,
    journalEntry: id,
    ...shown,
  };
  return withId(finding, { metadata: { name: object.name, uid } }, [id]);
}
