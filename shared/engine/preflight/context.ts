import pMap from "p-map";
import type { AppliedBy } from "../../appliers/applier.ts";
import { Deployers, viewOf } from "../../appliers/deployers.ts";
import { recognise } from "../../appliers/recognise.ts";
import type { Release, ReleaseRecord } from "../../appliers/release.ts";
import { NO_SETTINGS, UnreadableRecordError } from "../../appliers/releases.ts";
import { doubtsAbout, SourceReleases } from "../../appliers/source-releases.ts";
import { type Question, type Upgrade, untriedUpgrade } from "../../appliers/upgrade.ts";
import { remember } from "../../basics/collections.ts";
import { type KubeApi, refAt } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import { InputError } from "../../formats/input-error.ts";
import { locate } from "./locate.ts";
import { withRemovals } from "./removals.ts";
import type { PreflightRequest } from "./request.ts";

export const OBJECTS_AT_ONCE = 8;

/** A preflight's request, with what it has learnt about the cluster. */
export class PreflightContext {
  readonly request: PreflightRequest;
  readonly deployers: Deployers;

  constructor(request: PreflightRequest, opened = new Deployers(viewOf(request.api, request))) {
    this.request = request;
    this.deployers = opened;
  }

  applierOf(
    live: KubeObject,
    clues: { manifest?: KubeObject; record?: ReleaseRecord | undefined } = {},
  ): AppliedBy | undefined {
    const { appliers: named, stale } = this.request.policy;
    return recognise(live, { named, stale, ...clues }).applier;
  }

  /** Make one for each release: it keeps the objects that it has read. */
  locator(): Question["locate"] {
    const { api, concurrency = OBJECTS_AT_ONCE } = this.request;
    const read = new Map<string, Promise<KubeObject | undefined>>();
    const reader: Pick<KubeApi, "get" | "catalogue"> = {
      get: (address) => remember(read, JSON.stringify(refAt(address)), () => api.get(address)),
      catalogue: () => api.catalogue(),
    };
    const { resources } = this.deployers.view;
    return (manifests, namespace) =>
      pMap(manifests, (each) => locate(reader, resources, each, namespace), { concurrency });
  }

  /** Asks a release's deployer what it will do. */
  async upgradeOf(about: Pick<Question, "release"> & Partial<Question>): Promise<Upgrade> {
    const { upgradeTo: coming, leftOut = [], ...request } = this.request;
    const { release, locate = this.locator() } = about;
    const applierOf: Question["applierOf"] = (live, clues) => this.applierOf(live, clues);
    const { applier } = about;
    // A manager that is named as the applier deploys these objects, whether or not a record shows it.
    const releases =
      applier && !applier.record
        ? new SourceReleases(applier.profile, this.deployers.view)
        : this.deployers.keeping(release);
    // What the objects in scope have recorded of their manifests may be only a part of their release.
    const question = {
      ...request,
      coming,
      isPartial: leftOut.length > 0 || (!coming && about.coming !== undefined),
      locate,
      applierOf,
      ...about,
    };
    const whole = async (): Promise<Upgrade> =>
      withRemovals(this.deployers, await this.#withController(await releases.upgrade(question), question), locate);
    return orUntried(release, whole());
  }

  /** A controller that runs Helm has settings which the release's record does not show. */
  async #withController(upgrade: Upgrade, { origin, coming = [] }: Question): Promise<Upgrade> {
    const { live, deployer } = upgrade.writes.find((write) => write.live && write.deployer.profile.isRecord) ?? {};
    const { config } =
      live && deployer ? await this.deployers.of(deployer.profile).settings(live, undefined) : NO_SETTINGS;
    if (!config || !deployer) return upgrade;
    const advice = origin === "built" && deployer.profile.source?.howToRender?.(config.source, coming, origin);
    if (advice) return untriedUpgrade(upgrade.release, advice);
    return {
      ...upgrade,
      unchecked: [...doubtsAbout(deployer.profile, config, undefined), ...(upgrade.unchecked ?? [])],
    };
  }
}

async function orUntried(release: Release | undefined, upgrade: Promise<Upgrade>): Promise<Upgrade> {
  try {
    return await upgrade;
  } catch (error) {
    if (!(error instanceof UnreadableRecordError || error instanceof InputError)) throw error;
    const cause = error instanceof InputError ? "a hook in it is damaged" : error.message;
    return untriedUpgrade(release, `The upgrade depends on the release's record: ${cause}.`);
  }
}
