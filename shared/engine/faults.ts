// The findings that only a release's list or status shows. Few have a repair, and those go the usual way.

import { describeRelease, type Release, releaseKey } from "../appliers/release.ts";
import { type Account, type Fault, UnreadableRecordError } from "../appliers/releases.ts";
import { remember } from "../basics/collections.ts";
import { shorten } from "../basics/words.ts";
import { ApiError } from "../cluster/kube-api.ts";
import {
  controllerOf,
  describeRef,
  groupOf,
  identityOf,
  isSecret,
  type KubeObject,
  type ObjectRef,
  refOf,
} from "../fields/object.ts";
import { InputError } from "../formats/input-error.ts";
import { kindOf } from "../kinds/kinds.ts";
import type { Finding } from "../ownership/finding.ts";
import type { LiveObject } from "../ownership/live-object.ts";
import { modeOf } from "../ownership/policy/policy.ts";
import { exceptionFor, withException } from "../ownership/policy/policy-exceptions.ts";
import { whileUpgrading } from "../ownership/skips.ts";
import { mustExist } from "./desired/accounts.ts";
import { withId } from "./findings.ts";
import type { PassContext } from "./pass-context.ts";

/** What a record or a resource says is wrong with its release. Trouble in reading it stops nothing else. */
export function statusAt(context: PassContext, anchor: KubeObject): Promise<Fault[]> | undefined {
  const releases = context.deployers.anchoredBy(anchor);
  const { uid, resourceVersion } = anchor.metadata;
  const { givenUp } = context;
  const read = async (): Promise<Fault[]> =>
    (await (givenUp.length > 0 ? releases?.giveUp?.(anchor, givenUp) : releases?.status(anchor))) ?? [];
  return releases && remember(context.statuses, `${uid} ${resourceVersion}`, () => orGap(context, anchor, read()));
}

/** For an object that exists. Its metadata is enough. */
export async function faultsOf(context: PassContext, live: LiveObject): Promise<Fault[]> {
  const { object, applier, adopter, desired } = live;
  const status = (await statusAt(context, object)) ?? [];
  const isWanted =
    desired.record ?? desired.listedBy ?? desired.unreadableRecord ?? desired.current ?? desired.upgradeTo ?? adopter;
  if (isWanted || controllerOf(object) || !(await context.accounts.listersOf(refOf(object)))) return status;
  const [abandoned] = await orGap(
    context,
    object,
    context.deployers.abandoned(object, applier).then((each) => (each ? [each] : [])),
  );
  if (abandoned) return [...status, abandoned];
  if (applier?.release && applier.profile.source?.listedIn && context.deployers.view.sweep)
    context.noteGap({ reason: "no-list", detail: describeRelease(applier.release) });
  return status;
}

/** For an object that does not exist. A list that has changed since it was read proves nothing. */
export async function faultsOfAbsence(context: PassContext, object: ObjectRef): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const { account, entry } of ((await context.accounts.listersOf(object)) ?? []).filter(mustExist)) {
    const { version: _, ...release } = account.release;
    if (!(await account.isCurrent())) {
      context.noteGap(whileUpgrading(release, "pending"));
      continue;
    }
    if (entry.mayBeNew) {
      const why = "it does not exist, and only a revision that is not synced yet may have it";
      context.noteGap({ reason: "not-compared", detail: `${describeRef(object)} (${why})` });
      continue;
    }
    const { dataIn, precious } = kindOf(object);
    const caution =
      (dataIn ?? (isSecret(object) && precious))
        ? " What it held does not come back with it: restore that first, if you can."
        : "";
    const message = `The release lists this, and it does not exist. The next deployment creates it again.${caution}`;
    faults.push({ rule: "missing-object", release, object, message, wayOut: await account.recreate(object) });
  }
  return faults;
}

/** What is left to say of the releases whose record or resource the pass has met, once it has met all their objects. */
export async function faultsAtEnd(context: PassContext, met: Account[], found: Finding[]): Promise<Fault[]> {
  const faults: Fault[] = [];
  const served = new Map<string, Promise<boolean>>();
  const isServed = ({ apiVersion, kind }: ObjectRef): Promise<boolean> =>
    remember(served, `${apiVersion} ${kind}`, async () => {
      const group = groupOf(apiVersion);
      return (
        (await context.resources.find({ type: kind, group })) !== undefined || context.resources.isGroupDown(group)
      );
    });
  for (const { release, anchors, objects = [], home } of met) {
    const brought = context.request.sources?.find((each) => identityOf(refOf(each)) === identityOf(anchors[0]));
    faults.push(...((brought && (await statusAt(context, brought))) ?? []));
    // An upgrade can fail on a hook or a new object, and so leave no trace on those that exist.
    if (release.upgrade && !(await context.skipOf({ metadata: { name: release.name, namespace: home } })))
      context.noteGap(whileUpgrading(release, release.upgrade.state));
    if (found.some((each) => each.rule === "stuck-release" && isOfRelease(each, release))) continue;
    for (const { apiVersion, kind, namespace, name } of objects) {
      const object = { apiVersion, kind, namespace, name };
      if (!(await isServed(object))) faults.push(...(await faultsOfAbsence(context, object)));
    }
  }
  return faults;
}

/** Those with no repair, unless the policy or an annotation turns them off. */
export async function findingsOf(context: PassContext, faults: Fault[], subject?: KubeObject): Promise<Finding[]> {
  const { cluster, policy } = context.request;
  const findings: Finding[] = [];
  for (const { rule, release, object, paths = ["."], message, wayOut, repair } of faults) {
    const metadata = subject?.metadata ?? { name: object.name, namespace: object.namespace };
    if (repair || modeOf(policy, rule) === "off" || (await context.skipOf({ metadata }))) continue;
    const stays = {
      outcome: "reported",
      reason: "needs-deployer",
      managers: [],
      restartsPods: false,
    } satisfies Partial<Finding>;
    const finding = { cluster, object, release, rule, ...stays, paths, message, ...(wayOut ? { wayOut } : {}) };
    findings.push(
      withException(
        withId(finding, { metadata: { name: object.name } }, [releaseKey(release), message]),
        exceptionFor(policy, finding),
      ),
    );
  }
  return findings;
}

/** A failure needs no finding of its own where another says what is in the way. */
export function withoutExplainedFailures(findings: Finding[]): Finding[] {
  const explaining = findings.filter(
    ({ rule, fatal, outcome }) => rule === "stuck-release" || fatal || outcome === "blocked",
  );
  const failures = findings.filter(({ rule }) => rule === "failed-release");
  const isNews = (failure: Finding): boolean =>
    [...explaining, ...failures].find((each) => isOfRelease(each, failure.release)) === failure;
  return findings.filter((finding) => finding.rule !== "failed-release" || isNews(finding));
}

const isOfRelease = (finding: Finding, release: Release | undefined): boolean =>
  finding.release !== undefined && release !== undefined && releaseKey(finding.release) === releaseKey(release);

async function orGap(context: PassContext, object: KubeObject, faults: Promise<Fault[]>): Promise<Fault[]> {
  try {
    return await faults;
  } catch (error) {
    if (error instanceof UnreadableRecordError) {
      context.warnings.add(error.message);
      context.noteGap({ reason: "unreadable-record", detail: error.message });
    } else if (error instanceof ApiError || error instanceof InputError) {
      const why = error instanceof ApiError ? shorten(error.message, 200) : "a file in it is damaged";
      context.noteGap({ reason: "not-compared", detail: `${describeRef(refOf(object))} (${why})` });
    } else throw error;
    return [];
  }
}
