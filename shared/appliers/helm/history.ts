// What a release's revisions mean for its objects.
import { groupBy } from "../../basics/collections.ts";
import { type Json, type JsonObject, listAt, sameJson, textAt } from "../../basics/json.ts";
import { asDeclared } from "../../fields/manifest.ts";
import { groupOf, type KubeObject } from "../../fields/object.ts";
import type { DeployedRelease, EarlierRevision, Release, ReleaseName, ReleaseRecord } from "../release.ts";
import { KEEP_MARK } from "./marks.ts";
import type { RecordHead } from "./record.ts";

export interface History {
  name: string;
  /** The revision that is running. A release whose first install failed has none. */
  deployed: RecordHead | undefined;
  /** The deployed revision, or a later one that has failed or is pending. */
  newest: RecordHead;
  /** The kept revisions before the deployed one, failed ones too. */
  earlier: RecordHead[];
}

/** One decoded record, without its chart and values. */
export interface Revision extends ReleaseName {
  head: RecordHead;
  isServerSide: boolean;
  chartVersion: string | undefined;
  /** When Helm began to deploy it, in RFC 3339. */
  startedAt: string | undefined;
  /** Helm's own words for how it ended. They may quote a Secret. */
  description: string;
  /** Whether its chart has a `crds/` folder. */
  bundlesDefinitions: boolean;
  /** As the chart rendered them. Hooks and the chart's `crds/` are not among them. */
  objects: KubeObject[];
  /** What it declares of a live object, if it lists it. */
  manifestOf(object: KubeObject): KubeObject | undefined;
}

/** The two revisions of a release that are, or may be, on the cluster. They are one unless an upgrade is unfinished. */
export interface LiveRelease {
  history: History;
  deployed: Revision | undefined;
  newest: Revision;
}

export const isPending = ({ status }: RecordHead): boolean => status.startsWith("pending");

export const describeHead = ({ revision, status }: RecordHead): string => `${revision} (${status})`;

const isSuperseded = ({ status }: RecordHead): boolean => status === "superseded";

/** The releases that have not been uninstalled. */
export function historiesOf(heads: readonly RecordHead[]): History[] {
  const releases = groupBy(heads, ({ kind, namespace, release }) => `${kind}/${namespace}/${release}`);
  return [...releases.values()].flatMap((unsorted) => {
    const revisions = unsorted.toSorted((a, b) => a.revision - b.revision);
    const newest = revisions.at(-1) as RecordHead;
    if (newest.status.startsWith("uninstall")) return [];
    const deployed = revisions.findLast(({ status }) => status === "deployed");
    const earlier = revisions.filter(({ revision }) => revision < (deployed?.revision ?? 0));
    return [{ name: newest.release, deployed, newest, earlier }];
  });
}

/** The newest record of each release whose uninstall has not ended. */
export function uninstallingIn(heads: readonly RecordHead[]): RecordHead[] {
  const isNewest = (head: RecordHead): boolean =>
    !heads.some(
      (other) => other.release === head.release && other.namespace === head.namespace && other.revision > head.revision,
    );
  return heads.filter((head) => head.status === "uninstalling" && isNewest(head));
}

/** The files of the chart's `crds/`. A record lacks those of its subcharts. */
export function bundledFilesIn(release: JsonObject): Json[] {
  return listAt(release, "chart", "files").filter((file) =>
    /^crds\/.*\.(ya?ml|json)$/i.test(textAt(file, "name") ?? ""),
  );
}

const nameKey = ({ apiVersion, kind, metadata }: KubeObject): string =>
  `${groupOf(apiVersion)}/${kind}/${metadata.name}`;

export function revisionOf(head: RecordHead, release: JsonObject, objects: KubeObject[]): Revision {
  const namespace = textAt(release, "namespace") ?? head.namespace;
  const byName = groupBy(objects, nameKey);
  return {
    head,
    namespace,
    name: head.release,
    isServerSide: release.apply_method === "ssa",
    chartVersion: textAt(release, "chart", "metadata", "version"),
    startedAt: textAt(release, "info", "last_deployed"),
    description: head.status === "failed" ? (textAt(release, "info", "description") ?? "") : "",
    bundlesDefinitions: bundledFilesIn(release).length > 0,
    objects,
    manifestOf(object) {
      const place = object.metadata.namespace;
      // A chart may give a namespace to an object whose kind has none.
      const listed = byName
        .get(nameKey(object))
        ?.findLast(({ metadata }) => !place || (metadata.namespace ?? namespace) === place);
      return listed && asDeclared(listed, place);
    },
  };
}

/** Nothing if the release does not list `object`. */
export function declaredIn(
  { history, deployed, newest }: LiveRelease,
  object: KubeObject,
): Omit<ReleaseRecord, "isCurrent" | "readEarlier"> | undefined {
  const current = deployed?.manifestOf(object);
  const coming = newest === deployed ? current : newest.manifestOf(object);
  if (!current && !coming) return undefined;
  const isUpgrading = !sameJson(current, coming);
  return {
    release: {
      deployer: "helm",
      namespace: newest.namespace,
      name: newest.name,
      revision: String((deployed ?? newest).head.revision),
    },
    // An upgrade takes its method from the newest record, even a failed one.
    isServerSide: newest.isServerSide,
    current,
    coming: isUpgrading ? coming : undefined,
    newest: describeHead(newest.head),

    isUpgrading,
    isPending: isPending(newest.head),
    hasEarlier: history.earlier.length > 0,
    hasFailedBefore: !history.earlier.every(isSuperseded),
    doomed: () => (deployed && deployed !== newest ? prunedBetween(deployed, newest) : []),
  };
}

function prunedBetween(from: Revision, to: Revision): KubeObject[] {
  const isKept = ({ metadata }: KubeObject): boolean => metadata.annotations?.[KEEP_MARK.key] === KEEP_MARK.value;
  return from.objects.filter((object) => !to.manifestOf(object) && !isKept(object));
}

/** `revisions` are those before `deployed`, oldest first. */
export function earlierRevisionsOf(
  object: KubeObject,
  revisions: Revision[],
  deployed: Revision | undefined,
): EarlierRevision[] {
  const startOf = (revision: Revision | undefined): number => Date.parse(revision?.startedAt ?? "");
  // A revision that lacked the object deleted it, unless it was to be kept. Those before it are about a namesake.
  const createdAt = Date.parse(object.metadata.creationTimestamp ?? "");
  const since = revisions.findLastIndex(
    (revision) => isSuperseded(revision.head) && !revision.manifestOf(object) && startOf(revision) <= createdAt,
  );
  return revisions.flatMap((revision, index) => {
    const manifest = index > since && revision.manifestOf(object);
    const [startedAt, replacedAt] = [startOf(revision), startOf(revisions[index + 1] ?? deployed)];
    return manifest ? [{ manifest, hasFailed: !isSuperseded(revision.head), startedAt, replacedAt }] : [];
  });
}

export function deployedReleaseOf({ deployed, newest }: LiveRelease): DeployedRelease {
  const { namespace, name, head, chartVersion } = newest;
  return {
    deployer: "helm",
    namespace,
    name,
    revision: String((deployed?.head ?? head).revision),
    version: deployed?.chartVersion,
    upgrade: newest === deployed ? undefined : { state: isPending(head) ? "pending" : "failed", version: chartVersion },
  };
}

export function releaseAt({ head, namespace, name }: Revision): Release {
  return { deployer: "helm", namespace, name, revision: String(head.revision) };
}
