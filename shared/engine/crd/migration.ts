// `crd-version` for a definition that drops a version. The steps: survey the objects for what they would lose, make the
// definition store the new version (the bridge), rewrite every object and its owners, and trim `storedVersions`.

import { type Address, ApiError } from "../../cluster/kube-api.ts";
import { applyEdits } from "../../fields/edit.ts";
import { type KubeObject, refOf } from "../../fields/object.ts";
import { foreseeMigration, type Migration, planMigration, versionsOf } from "../../kinds/custom-resource-definition.ts";
import type { Finding, Reason } from "../../ownership/finding.ts";
import type { LiveObject } from "../../ownership/live-object.ts";
import { modeOf } from "../../ownership/policy/policy.ts";
import { exceptionFor } from "../../ownership/policy/policy-exceptions.ts";
import { isCleared, risksIn } from "../../ownership/safety/judge.ts";
import { guardedWrite } from "../../ownership/write/plan.ts";
import { dryRunApply } from "../blockers/dry-run-apply.ts";
import { choose, identified } from "../choice.ts";
import { passGate } from "../commit.ts";
import { releaseOf, surroundingsOf } from "../desired/surroundings.ts";
import { dryRun } from "../dry-run.ts";
import type { PassContext } from "../pass-context.ts";
import { isStale, wordsOf } from "../refusal.ts";
import { findingOf } from "./finding.ts";
import {
  awaitNewStorage,
  clearStep,
  judgeStep,
  keepingOwners,
  StoppedError,
  trimStoredVersions,
  VERSIONS,
} from "./steps.ts";
import { type Bookmark, type Ending, Pace, type Progress, walkObjects } from "./stored-objects.ts";
import { REHEARSE, resourceOf, rewrites, SURVEY, surveys, unreadableLoss } from "./walks.ts";

/** The step after the last walk, as a bookmark names it. */
const TRIM = "trim";

export interface Migrated {
  findings: Finding[];
  /** The definition afterwards, if it was written to. */
  definition?: KubeObject;
  bookmark?: Bookmark;
}

interface Job extends Progress {
  context: PassContext;
  address: Address;
  live: KubeObject;
  liveObject: LiveObject;
  next: KubeObject;
  migration: Migration;
}

export async function migrateDefinition(
  context: PassContext,
  address: Address,
  liveObject: LiveObject,
  lastBookmark: Bookmark | undefined,
): Promise<Migrated> {
  // A sweep meets each custom resource by itself, so a release's record is no reason to look at them from here.
  const {
    object: live,
    upgradeTo,
    desired: { current },
  } = liveObject;
  const mode = modeOf(context.request.policy, "crd-version");
  // With no upgrade in sight, a stored version may be on its way out, or owners be under one that has gone.
  const foreseen = liveObject.applier && !upgradeTo ? foreseeMigration(live) : undefined;
  const next = upgradeTo ?? live;
  const migration = foreseen ?? ((upgradeTo ?? current) && planMigration(live, next));
  if (!migration || mode === "off" || (await context.reasonToSkip(live))) return { findings: [] };
  const bookmark = lastBookmark?.generation === live.metadata.generation ? lastBookmark : undefined;
  const job = { context, address, live, liveObject, next, migration, bookmark, pace: new Pace(context.request.wrapUp) };

  const uids = new Set<string>();
  const isSurveyed = bookmark !== undefined && !bookmark.walk.startsWith(SURVEY);
  const ending = isSurveyed ? undefined : await survey(job, (uid) => uids.add(uid));
  if (ending) return ended(job, live, ending);
  if (!bookmark && migration.droppedStored.length === 0 && uids.size === 0) return { findings: [] };

  if (mode === "observe") return reported(job, "policy", "The policy only observes crd-version.");
  if (context.request.upgradeIsOnlyPlanned && upgradeTo) {
    return reported(job, "awaits-upgrade", "That cannot be undone, so it waits until the upgrade is under way.");
  }
  if (job.pace.mustPause) return ended(job, live, { pausedAt: { walk: REHEARSE } });
  return migrate(job).catch((error: unknown) =>
    error instanceof StoppedError ? ended(job, live, error) : Promise.reject(error),
  );
}

async function survey(job: Job, count: (uid: string) => void): Promise<Ending | undefined> {
  const { context, live, next, migration } = job;
  const isStoredAgain = migration.droppedStored.length > 0;
  try {
    const loss = migration.objection ?? unreadableLoss(live, migration);
    if (loss) return { stop: { reason: "would-lose-data", why: loss } };
    const refusal = isStoredAgain && !migration.isForeseen && (await refusalOfDefinition(job));
    if (refusal) return { stop: { reason: "server-refuses", why: refusal } };
    return await walkObjects(context.request, surveys(context, live, next, migration, count), job);
  } catch (error) {
    if (!(error instanceof ApiError) || (isStale(error) && !error.missingRoute)) throw error;
    const why = `its objects cannot be read: ${error.message}`;
    if (isStoredAgain) return { stop: { reason: error.status === 403 ? "no-rights" : "server-refuses", why } };
    context.warnings.add(`${live.metadata.name}: ${why}`);
    return undefined;
  }
}

/** Why the server would refuse the coming definition even after the migration, which is then not begun. */
async function refusalOfDefinition(job: Job): Promise<string | undefined> {
  const { context, address, live, liveObject, next, migration } = job;
  const { api } = context.request;
  const refused = (why: string): string => `the server refuses the definition for another reason too: ${why}`;
  const retiring = versionsOf(live).filter(({ name }) => !migration.kept.includes(name));
  const value = [...versionsOf(next), ...retiring.map((version) => ({ ...version, storage: false }))];
  const coming = applyEdits(next, [{ path: VERSIONS, value }]).edited;
  // Tried as the applier, whose apply also removes fields, such as the conversion webhook of the version that goes.
  const { causes, blockers } = await dryRunApply(api, address, liveObject, coming, "coming");
  const cause = causes[0] ?? blockers.find(({ kept }) => kept)?.cause;
  if (cause) return refused(cause.message);
  const edits = migration.bridge ? [{ path: VERSIONS, value: migration.bridge }] : [];
  const { refusal } = await dryRun(api, address, guardedWrite(live, edits).patch);
  return refusal && refused(wordsOf(refusal, live));
}

async function migrate(job: Job): Promise<Migrated> {
  const { context, address, live, migration, bookmark, pace } = job;
  const { api, journal } = context.request;
  const { skip, more } = await surroundingsOf(context, address, job.liveObject);
  if (skip) return { findings: [] };
  // The running version does not ask for a migration that is only foreseen, so it is no consent to one.
  const unasked = migration.isForeseen && { current: undefined };
  const liveObject = job.liveObject.with({ desired: { ...job.liveObject.desired, ...more, ...unasked } });
  const exception = exceptionFor(context.request.policy, {
    rule: "crd-version",
    object: refOf(live),
    release: await releaseOf(context, liveObject),
  });
  if (exception) return reported(job, "excepted", "");

  // The first step stands for the whole: if there is no bridge to build, it is a write that changes nothing.
  const first = migration.bridge ? keepingOwners(liveObject, { path: VERSIONS, value: migration.bridge }) : [{}];
  const verdict = await judgeStep(context, address, liveObject, first);
  const proposed = isCleared(verdict)
    ? findingOf(job, "planned", "not-made")
    : { ...findingOf(job, "reported", "held"), risks: risksIn(verdict) };
  const { finding: planned, isChosen } = await choose(context.request, await identified(context, liveObject, proposed));
  if (!isChosen) return { findings: [planned] };
  const entry = await passGate(context.request, [planned], { before: live, after: live });
  if (typeof entry === "string") return { findings: [{ ...planned, heldBack: entry }] };

  const served = (migration.bridge ?? versionsOf(live)).filter(
    (version) => version.served && migration.kept.includes(version.name),
  );
  const resource = resourceOf(live, (served.find(({ storage }) => storage) ?? served[0] ?? migration.target).name);
  let definition = live;
  let hasWritten = migration.bridge !== undefined;
  try {
    if (migration.bridge) {
      pace.step();
      const cleared = await clearStep(context, address, liveObject, first, planned.risks);
      definition = (await context.writer.write(address, cleared)).settled;
      await awaitNewStorage(api, resource);
    }
    const walks = bookmark?.walk === TRIM ? [] : rewrites(context, resource, migration, () => (hasWritten = true));
    const ending = await walkObjects(context.request, walks, job);
    if (ending) return ended(job, definition, ending);
    if (migration.droppedStored.length > 0) {
      if (pace.mustPause) return ended(job, definition, { pausedAt: { walk: TRIM } });
      hasWritten = true;
      const migrated = liveObject.with({ object: definition });
      definition = await trimStoredVersions(context, address, migrated, migration.droppedStored, planned.risks);
    }
    return { findings: [{ ...planned, outcome: "repaired", reason: undefined, journalEntry: entry.id }], definition };
  } catch (error) {
    if (error instanceof StoppedError) return ended(job, definition, error);
    if (!(error instanceof ApiError) || (isStale(error) && !error.missingRoute)) throw error;
    return {
      findings: [
        findingOf(job, "failed", "error", `It stopped, and goes on at the next pass: ${wordsOf(error, live)}.`),
      ],
      definition,
    };
  } finally {
    await journal.mark(entry, hasWritten ? "written" : "abandoned");
  }
}

function ended(job: Job, definition: KubeObject, ending: Ending): Migrated {
  if ("pausedAt" in ending)
    return { findings: [], bookmark: { generation: definition.metadata.generation, ...ending.pausedAt } };
  const finding = findingOf(job, "blocked", ending.stop.reason, `That is refused: ${ending.stop.why}.`);
  return { findings: [{ ...finding, paths: [...finding.paths, ...(ending.stop.paths ?? [])] }], definition };
}

function reported(job: Job, reason: Reason, note: string): Migrated {
  return { findings: [findingOf(job, "reported", reason, note)] };
}
