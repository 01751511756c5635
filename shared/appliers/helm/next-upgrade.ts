// What `helm upgrade` will do to one release.

import type { KindLists } from "../../cluster/kind-lists.ts";
import { applyEdits } from "../../fields/edit.ts";
import { identityOf, type KubeObject, refOf } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import type { Applier, Deployer } from "../applier.ts";
import type { ReleaseName } from "../release.ts";
import { asSent, nextMethod } from "../requests/deployer.ts";
import {
  type Dropped,
  type Located,
  type Obstacle,
  type Question,
  refusedUpgrade,
  type Unchecked,
  type Upgrade,
  untriedUpgrade,
  type Write,
} from "../upgrade.ts";
import type { UpgradeOptions } from "../upgrade-options.ts";
import { isPending, type LiveRelease, type Revision, releaseAt } from "./history.ts";
import { helmMarks, isHook, isKept, markedRelease } from "./marks.ts";
import { checkNextRecord } from "./next-record.ts";
import { type RecordHead, refOfRecord } from "./record.ts";
import type { ReleaseRecords } from "./records.ts";
import { AS_FIRST_INSTALL, hookManifestsIn, runOf, whileNaming, whilePending, whileUninstalling } from "./upgrade.ts";

export async function helmUpgrade(
  helm: Applier,
  records: ReleaseRecords,
  question: Question,
  lists: KindLists,
): Promise<Upgrade> {
  const { release, options, locate } = question;
  const name = { namespace: release.namespace ?? "", name: release.name };
  const [stored, given] = await Promise.all([
    records.findOwn(name),
    question.coming && locate(question.coming, name.namespace),
  ]);
  const obstacle = stored ? undefined : await whyNotInstalled(records, name, options);
  if (obstacle) return refusedUpgrade(release, obstacle);
  const again = given ? undefined : stored && ((question.retriesFailed ? undefined : stored.deployed) ?? stored.newest);
  const coming = again ? await locate(await objectsOf(records, again), name.namespace) : given;
  if (!coming) return untriedUpgrade(release, "There is no such release.");
  const { unreadable } = stored ? {} : await records.list(undefined, name.name);
  if (unreadable && coming.some(({ live }) => live && markedRelease(live)?.name === name.name))
    return untriedUpgrade(release, `Its record may be in another namespace, and ${unreadable}.`);

  const deployer = deployerOf(helm, records, question, stored, coming);
  const writes = [
    ...(stored && !options?.runBy ? [] : await definitionsFirst(question, deployer)),
    ...writesOf(name, stored, coming, deployer),
  ];
  const next = await checkNextRecord(
    question,
    lists,
    stored,
    coming.map(({ manifest }) => manifest),
  );
  const before = stored && (await fromRecords(question, stored, writes, deployer));
  const base = stored?.deployed ?? stored?.newest;
  return {
    release: base ? releaseAt(base) : release,
    writes,
    // A controller creates the new definitions of `crds/` on an upgrade too.
    kinds:
      options || (!deployer.profile.helpsItself && (stored || question.installedFirst))
        ? "looked-up-first"
        : "may-be-installed",
    refusesTwins: deployer.method !== "server-side",
    createsNamespace: !stored && (options?.createsNamespace ?? !options) ? name.namespace : undefined,
    record: next.record,
    dropped: before?.dropped ?? [],
    obstacles: [...flagsAtOdds(deployer, writes, stored), ...(next.obstacles ?? []), ...(before?.obstacles ?? [])],
    unchecked: [...notesOn(question, stored, again), ...(next.unchecked ?? []), ...(before?.unchecked ?? [])],
  };
}

async function whyNotInstalled(
  records: ReleaseRecords,
  { namespace, name }: ReleaseName,
  options: UpgradeOptions | undefined,
): Promise<Obstacle | undefined> {
  const head = (await records.list(namespace, name)).uninstalling.find(({ release }) => release === name);
  if (head) return { rule: "stuck-release", object: refOfRecord(head), message: whileUninstalling(head) };
  if (!options || options.mayInstall) return undefined;
  const message = `Namespace ${namespace} has no release ${name}, so Helm stops with "has no deployed releases". Check the name and the namespace, or pass --install.`;
  return { rule: "upgrade-blocker", message };
}

async function objectsOf(records: ReleaseRecords, { head, objects }: Revision): Promise<KubeObject[]> {
  const { parseReleaseManifest } = await import("../../formats/manifests.ts");
  const hooks = hookManifestsIn(await records.whole(head)).flatMap((text) => parseReleaseManifest(text, head.name));
  return [...objects, ...hooks];
}

/** The entries on the release's objects tell which program runs it. The newest record tells by which method. */
function deployerOf(
  helm: Applier,
  records: ReleaseRecords,
  { options, serverSide, applierOf }: Question,
  stored: LiveRelease | undefined,
  coming: Located[],
): Deployer {
  // A command that was typed is Helm's own, unless it is that of a controller.
  const appliers = (options ? [] : coming).flatMap(({ live }) => {
    const record = stored && live && records.recordOf(stored, live);
    return (live && record && applierOf(live, { record })) || [];
  });
  const { profile = options?.runBy ?? helm, entry } =
    appliers.find(({ record, entries }) => record && entries.length > 0) ?? {};
  const usual = stored?.newest.isServerSide === false ? "three-way" : "server-side";
  return {
    profile,
    manager: entry?.manager ?? profile.managers[0],
    method: nextMethod(profile, usual, serverSide),
    wasClientSide: !(stored?.deployed ?? stored?.newest)?.isServerSide,
    options,
  };
}

/** An install creates the definitions of `crds/`. Server-side, it also applies them over those that exist. */
async function definitionsFirst({ installedFirst = [], locate }: Question, deployer: Deployer): Promise<Write[]> {
  return (await locate(installedFirst, ""))
    .filter(({ live }) => !live || deployer.method === "server-side" || deployer.profile.helpsItself)
    .map((located) => ({ ...located, deployer: { ...deployer, wasClientSide: false }, comesFirst: true }));
}

function writesOf(name: ReleaseName, stored: LiveRelease | undefined, coming: Located[], deployer: Deployer): Write[] {
  const base = stored?.deployed ?? stored?.newest;
  const { profile, options } = deployer;
  return coming.flatMap((located): Write[] => {
    const { manifest, live } = located;
    if (isHook(manifest)) {
      const hook = options?.skipsHooks ? undefined : runOf(manifest, stored ? "upgrade" : "install");
      return hook ? [{ ...located, deployer, hook }] : [];
    }
    const current = base?.manifestOf(manifest);
    // An object that changes its API version counts as new to the release.
    const isChecked = current?.apiVersion !== manifest.apiVersion && !profile.helpsItself && !options?.takesOwnership;
    const failed = stored?.newest === base ? undefined : stored?.newest.manifestOf(manifest);
    const marked = applyEdits(asSent(deployer, manifest, live), helmMarks(name)).edited;
    return [
      {
        ...located,
        manifest: marked,
        current,
        failed,
        deployer,
        takesOver: live && !current && helmMarks(name).some(({ path, value }) => valueAt(live, path) !== value),
        requiredMarks: isChecked ? helmMarks(name) : undefined,
      },
    ];
  });
}

/** Helm 4 looks at these flags when it comes to update objects, which an install does only for those that it adopts. */
function flagsAtOdds(
  { method, options = { deployer: "" } }: Deployer,
  writes: Write[],
  stored: LiveRelease | undefined,
): Obstacle[] {
  if (!stored && !writes.some(({ live, hook, comesFirst }) => live && !hook && !comesFirst)) return [];
  const message =
    method === "server-side"
      ? options.replaces &&
        "Helm cannot replace objects under server-side apply. Add --server-side=false, or leave --force-replace out."
      : options.forcesConflicts &&
        "This release is applied client-side, and Helm then refuses --force-conflicts. Add --server-side=true, or leave it out.";
  return message ? [{ rule: "upgrade-blocker", message }] : [];
}

function notesOn({ options }: Question, stored: LiveRelease | undefined, again: Revision | undefined): Unchecked[] {
  if (!stored) return options ? [] : [{ message: AS_FIRST_INSTALL, unavoidable: true }];
  const { revision, status } = stored.newest.head;
  if (!again || status !== "failed" || again === stored.newest) return [];
  const message = `This tried revision ${again.head.revision}, which is running. Revision ${revision} has failed, and fieldwarden scan shows what is in its way.`;
  return [{ message, unavoidable: true }];
}

/** Whether the release is stuck, and which of its objects the upgrade deletes. */
async function fromRecords(
  { locate, isPartial }: Question,
  { history, newest, deployed: base = newest }: LiveRelease,
  writes: Write[],
  { profile }: Deployer,
): Promise<Required<Pick<Upgrade, "obstacles" | "dropped" | "unchecked">>> {
  const [obstacles, dropped, unchecked]: [Obstacle[], Dropped[], Unchecked[]] = [[], [], []];
  const stuck = (head: RecordHead, message: string): number =>
    obstacles.push({ rule: "stuck-release", object: refOfRecord(head), message });
  if (isPending(newest.head) && !profile.helpsItself)
    stuck(newest.head, whilePending(newest, newest.head, history.deployed));
  const staying = new Set(writes.flatMap(({ manifest, hook }) => (hook ? [] : [identityOf(refOf(manifest))])));
  const isDropped = (manifest: KubeObject): boolean => !isPartial && !staying.has(identityOf(refOf(manifest)));

  for (const { manifest, address, live, error } of await locate(base.objects, base.namespace)) {
    if (!address && !error) stuck(base.head, whileNaming(manifest, base.head));
    if (!isDropped(manifest)) continue;
    if (error)
      unchecked.push({
        object: refOf(manifest),
        message: `The coming version drops it, and it cannot be read: ${error.message}.`,
      });
    if (!live) continue;
    const fate = isKept(live) ? "and its resource policy keeps it" : "so the upgrade deletes it";
    dropped.push({ live, isDeleted: !isKept(live), message: `The coming version drops this object, ${fate}.` });
  }
  for (const { manifest, live } of await locate(newest === base ? [] : newest.objects, newest.namespace)) {
    if (!live || base.manifestOf(manifest) || !isDropped(manifest)) continue;
    dropped.push({
      live,
      isDeleted: false,
      message: "An upgrade that failed created this object, and no later one deletes it.",
    });
  }
  return { obstacles, dropped, unchecked };
}
