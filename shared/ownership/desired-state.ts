import type { AppliedBy, Config } from "../appliers/applier.ts";
import { recordedManifest } from "../appliers/recorded-manifest.ts";
import type { EarlierRevision, Release, ReleaseRecord } from "../appliers/release.ts";
import type { Unseen } from "../appliers/releases.ts";
import type { KubeObject } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";

/** The versions of one object's manifest. */
export interface Manifests {
  current?: KubeObject | undefined;
  previous: KubeObject[];
  upgradeTo?: KubeObject | undefined;
}

/** What is known of an object from outside it: the user's files, its release's record and its deployer's settings. */
export interface DesiredState extends Manifests {
  /** Earlier versions are known, whether or not they have this object. */
  hasEarlier?: boolean | undefined;
  /** What other modules declare of the same object. */
  others?: KubeObject[] | undefined;
  record?: (ReleaseRecord & { earlier?: EarlierRevision[] }) | undefined;
  /** Why a record that may list the object cannot be read. */
  unreadableRecord?: string | undefined;
  /** The releases whose running version lists the object, if their lists were read and any has it. */
  listedBy?: Release[] | undefined;
  /** Other releases that deploy the object too, in words. */
  otherReleases?: string[] | undefined;
  /** Fields that the deployer has been told to leave alone. */
  ignoredPaths?: Path[] | undefined;
  unseen?: Unseen[] | undefined;
  /** What the deployer has been told. It is read only if there is a coming version. */
  config?: Config | undefined;
  /** Ends the words "the replicas, which …", if an autoscaler sets them or may do so. */
  autoscaler?: string | undefined;
  /** Where a custom resource keeps its replicas. */
  replicasPath?: Path | undefined;
}

export const UNDECLARED: DesiredState = { previous: [] };

/** What the applier declares. */
export interface Declared extends Manifests {
  hasEarlier: boolean;
  /** Where `current` comes from. A record is exactly what the applier applied; files may be any version. */
  source: "record" | "files" | undefined;
  /** A failed or pending upgrade has changed the object, or is about to. */
  isUpgrading: boolean;
}

/** An applier's own complete record outranks the user's files, which lack the values that this cluster was given. */
export function declaredBy(applier: AppliedBy | undefined, object: KubeObject, desired: DesiredState): Declared {
  const { current, previous, upgradeTo, record } = desired;
  const hasEarlier = desired.hasEarlier || previous.length > 0;
  if (record && applier?.record) {
    return {
      current: record.current,
      previous: [...(record.earlier ?? []).map(({ manifest }) => manifest), ...previous],
      upgradeTo: upgradeTo ?? record.coming,
      hasEarlier: hasEarlier || record.hasEarlier,
      source: record.current && "record",
      isUpgrading: record.isUpgrading,
    };
  }
  const recorded = applier && recordedManifest(object, applier);
  const fromFiles = { current, previous, upgradeTo, hasEarlier, isUpgrading: false };
  return recorded && (applier.profile.record?.isComplete || !current)
    ? { ...fromFiles, current: recorded, source: "record" }
    : { ...fromFiles, source: current && "files" };
}
