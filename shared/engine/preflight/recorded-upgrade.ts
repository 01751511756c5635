// The upgrade of a release whose deployer keeps a record of it.

import type { Deployer } from "../../appliers/applier.ts";
import { helm } from "../../appliers/helm/helm.ts";
import { isPending, type LiveRelease, recordOf } from "../../appliers/helm/history.ts";
import { type HelmRelease, helmMarks, isHook } from "../../appliers/helm/marks.ts";
import type { RecordHead } from "../../appliers/helm/record.ts";
import { helpsItself, isKept, runOf, whileNaming, whilePending } from "../../appliers/helm/upgrade.ts";
import { recognise } from "../../appliers/recognise.ts";
import type { Release } from "../../appliers/release.ts";
import { asSent, nextMethod } from "../../appliers/requests/deployer.ts";
import { applyEdits } from "../../fields/edit.ts";
import { identityOf, type KubeObject, type ObjectRef, refOf } from "../../fields/object.ts";
import type { PreflightContext } from "./context.ts";
import { stuck } from "./failures.ts";
import type { Located } from "./locate.ts";
import { checkNextRecord } from "./next-record.ts";
import type { Report, Upgrade, Write } from "./upgrade.ts";

/** Without `stored`, this is the release's first install. */
export async function recordedUpgrade(
  context: PreflightContext,
  name: HelmRelease,
  stored: LiveRelease | undefined,
  coming: Located[],
): Promise<Upgrade> {
  const base = stored?.deployed ?? stored?.newest;
  const deployer = deployerOf(context, stored, coming);
  const { profile } = deployer;
  const marked = (manifest: KubeObject): KubeObject => applyEdits(manifest, helmMarks(name)).edited;

  const writes = coming.flatMap((located): Write[] => {
    const { manifest, live } = located;
    if (isHook(manifest)) {
      const hook = runOf(manifest, stored ? "upgrade" : "install");
      return hook ? [{ ...located, deployer, hook }] : [];
    }
    const current = base?.manifestOf(manifest);
    // An object that changes its API version counts as new to the release.
    const isChecked = current?.apiVersion !== manifest.apiVersion && !helpsItself(profile);
    const requiredMarks = isChecked ? helmMarks(name) : undefined;
    const failed = stored?.newest === base ? undefined : stored?.newest.manifestOf(manifest);
    return [
      { ...located, manifest: marked(asSent(profile, manifest, live)), current, failed, deployer, requiredMarks },
    ];
  });

  const release: Release = { deployer: profile.deployer, ...name, revision: base && String(base.head.revision) };
  const known = stored && (await fromRecords(context, stored, writes, deployer));
  const { installedFirst } = context.request;
  return { release, writes, kinds: stored || installedFirst ? "looked-up-first" : "may-be-installed", known };
}

/** The entries on the release's objects tell which program runs it. The newest record tells by which method. */
function deployerOf({ request }: PreflightContext, stored: LiveRelease | undefined, coming: Located[]): Deployer {
  const appliers = coming.flatMap(({ live }) => {
    const record = stored && live && recordOf(stored, live);
    return (live && record && recognise(live, { named: [], stale: [], record }).applier) || [];
  });
  const { profile = helm, entry } =
    appliers.find((each) => each.profile.trait === "record" && each.entries.length > 0) ?? {};
  const usual = stored?.newest.isServerSide === false ? "three-way" : "server-side";
  return {
    profile,
    manager: entry?.manager ?? profile.managers[0],
    method: nextMethod(profile, usual, request.serverSide),
    wasClientSide: !(stored?.deployed ?? stored?.newest)?.isServerSide,
  };
}

/** Whether the release is stuck, and which of its objects the upgrade deletes. */
async function fromRecords(
  context: PreflightContext,
  stored: LiveRelease,
  writes: Write[],
  { profile }: Deployer,
): Promise<Report> {
  const { history, newest, deployed: base = newest } = stored;
  const refOfRecord = ({ kind, namespace, name }: RecordHead): ObjectRef => ({
    apiVersion: "v1",
    kind,
    namespace,
    name,
  });
  const manifests = writes.map(({ manifest }) => manifest);
  const report: Report = { ...(await checkNextRecord(context, stored, manifests)), sideEffects: [] };
  if (isPending(newest.head) && !helpsItself(profile)) {
    report.failures.push(stuck(refOfRecord(newest.head), whilePending(newest, newest.head, history.deployed)));
  }

  const staying = new Set(writes.flatMap(({ manifest, hook }) => (hook ? [] : [identityOf(refOf(manifest))])));
  const before = await context.locate(base.objects, base.namespace, writes);
  for (const { manifest, address, live, error } of before) {
    if (!address && !error) report.failures.push(stuck(refOfRecord(base.head), whileNaming(manifest, base.head)));
    const object = refOf(manifest);
    if (staying.has(identityOf(object)) || context.request.leftOut?.length) continue;
    if (error)
      report.unchecked.push({
        object,
        message: `The coming version drops it, and it cannot be read: ${error.message}.`,
      });
    if (!live) continue;
    report.sideEffects.push(
      isKept(live)
        ? {
            type: "left-behind",
            live,
            path: ".",
            message: "The coming version drops this object, and its resource policy keeps it.",
          }
        : {
            type: "deleted",
            live,
            path: ".",
            message: "The coming version drops this object, so the upgrade deletes it.",
          },
    );
  }
  const added = newest === base || context.request.leftOut?.length ? [] : newest.objects;
  for (const { manifest, live } of await context.locate(added, newest.namespace, [...writes, ...before])) {
    if (!live || base.manifestOf(manifest) || staying.has(identityOf(refOf(manifest)))) continue;
    const message = "An upgrade that failed created this object, and no later one deletes it.";
    report.sideEffects.push({ type: "left-behind", live, path: ".", message });
  }
  return report;
}
