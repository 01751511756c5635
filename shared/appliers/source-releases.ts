import { remember } from "../basics/collections.ts";
import { isJsonObject, type Json, type JsonObject } from "../basics/json.ts";
import type { KindList } from "../cluster/kind-lists.ts";
import { ApiError } from "../cluster/kube-api.ts";
import { CONFIG_MAPS } from "../cluster/resources.ts";
import { mainEntriesOf } from "../fields/entries.ts";
import { groupOf, identityOf, type KubeObject, type ObjectRef, refOf, versionOf } from "../fields/object.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import { InputError } from "../formats/input-error.ts";
import type { Applier, Compared, Config, Deployer, SharedSettings, Source } from "./applier.ts";
import { abandonedObject, failedRelease, hasMark, kubectlWordsFor } from "./faults.ts";
import { recordedManifest } from "./recorded-manifest.ts";
import { type Release, releaseKey } from "./release.ts";
import {
  type Account,
  type Accounts,
  type ClusterView,
  concerns,
  type Fault,
  NO_SETTINGS,
  type Releases,
  type Settings,
  type Unseen,
} from "./releases.ts";
import { asSent, nextMethod } from "./requests/deployer.ts";
import { type Located, type Question, type Unchecked, type Upgrade, untriedUpgrade, type Write } from "./upgrade.ts";

interface Found {
  source?: KubeObject | undefined;
  /** Why it may have been missed. */
  problem?: string | undefined;
}

/** The releases of a deployer that keeps no manifest. A resource such as a Kustomization may list their objects. */
export class SourceReleases implements Releases {
  readonly #profile: Applier;
  readonly #view: ClusterView;
  readonly #shared = new Map<string, Promise<JsonObject>>();

  constructor(profile: Applier, view: ClusterView) {
    this.#profile = profile;
    this.#view = view;
  }

  async list(namespace?: string, name?: string): Promise<Accounts> {
    const { objects, problem } = await this.#sources();
    // Rights often end at one namespace.
    const sources = problem && namespace ? (await this.#sources(namespace)).objects : objects;
    const accounts = sources
      .flatMap((source) => this.#accountsIn(source))
      .filter(({ release }) => (name ?? release.name) === release.name);
    return {
      accounts: namespace ? accounts.filter((account) => concerns(account, namespace)) : accounts,
      problems: problem ? [problem] : [],
    };
  }

  async find(release: Release): Promise<Account | undefined> {
    const { source } = await this.#sourceNamed(release);
    return source && this.#accountsIn(source).find((account) => releaseKey(account.release) === releaseKey(release));
  }

  async settings(object: KubeObject, files: JsonObject[] | undefined, declared?: KubeObject): Promise<Settings> {
    const { source: kind, ignoredByFiles, title } = this.#profile;
    const { source, problem } = await this.#sourceOf(object);
    const known = { ...NO_SETTINGS, isConfigured: source !== undefined, problem };
    const unseen = (why: string, holds: Unseen["holds"] = "values"): Unseen[] => [
      { message: `Whether ${title} has been told to leave this field alone: ${why}.`, holds },
    ];
    if (ignoredByFiles) {
      return files
        ? { ...known, ignoredPaths: ignoredByFiles(files, object) }
        : {
            ...known,
            unseen: unseen("its rules are only in the files that it deploys. Give them all with -f", "overwrites"),
          };
    }
    if (!kind || (!source && !problem && !kind.ignoredIn)) return known;
    if (!source) return { ...known, unseen: unseen(problem ?? onHub(kind)) };
    const config = await this.#configOf(source);
    const strange = (kind.notModelled?.(config, object) ?? []).map(
      (setting): Unseen => ({
        message: `What ${title} does with ${setting}: that is not modelled.`,
        holds: "any write",
      }),
    );
    return {
      ...known,
      config,
      optOut: kind.optOut?.(source),
      ignoredPaths: kind.ignoredIn?.(config, object, declared) ?? [],
      unseen: [...(config.whyNotShared ? unseen(config.whyNotShared) : []), ...strange],
    };
  }

  async warningsAbout(release: Release, manifestOf: (live: KubeObject) => KubeObject | undefined): Promise<string[]> {
    const kind = this.#profile.source;
    const { source } = kind?.warningsAbout ? await this.#sourceNamed(release) : {};
    const read = async ({ apiVersion, kind: type, namespace, name }: ObjectRef): Promise<Compared | undefined> => {
      const resource = await this.#view.resources.find({ type, group: groupOf(apiVersion) }, versionOf(apiVersion));
      const live = await (resource && this.#view.api.get({ resource, namespace, name }))?.catch((error: unknown) =>
        error instanceof ApiError ? undefined : Promise.reject(error),
      );
      return live && { live, manifest: manifestOf(live) };
    };
    return (source && kind?.warningsAbout?.(await this.#configOf(source), read)) ?? [];
  }

  async releaseOf(object: KubeObject): Promise<Release | undefined> {
    const kind = this.#profile.source;
    const { source } = kind?.namesRelease ? await this.#sourceOf(object) : {};
    return source && kind?.releasesIn(source)[0];
  }

  isAnchor({ apiVersion, kind, metadata }: KubeObject): boolean {
    const { source } = this.#profile;
    return (
      source?.kind === kind &&
      source.group === groupOf(apiVersion) &&
      (!source.labelSelector || metadata.labels?.[source.labelSelector] !== undefined)
    );
  }

  async status(anchor: KubeObject): Promise<Fault[]> {
    const kind = this.#profile.source;
    const { namespace, name, uid } = anchor.metadata;
    const { objects } = await this.#sources(this.#view.sweep && !this.#view.sweep.namespace ? undefined : namespace);
    const source = objects.find(({ metadata }) => metadata.uid === uid);
    const failure = source && !kind?.optOut?.(source) ? kind?.failureIn?.(source) : undefined;
    if (!source || failure === undefined) return [];
    const releases = kind?.releasesIn(source) ?? [];
    const {
      version: _,
      upgrade: __,
      ...release
    } = releases.find(({ upgrade }) => upgrade?.state === "failed") ??
      releases[0] ?? { deployer: this.#profile.deployer, namespace, name };
    const where = kind?.describe?.(source) ?? ["kubectl", "describe", ...kubectlWordsFor(refOf(source))].join(" ");
    return [failedRelease(release, refOf(source), failure, where)];
  }

  async abandoned(object: KubeObject): Promise<Fault | undefined> {
    const { source: kind, managers, keepMark } = this.#profile;
    const hasWritten = mainEntriesOf(object).some(({ manager = "" }) => matchesGlob(managers, manager));
    if (!keepMark || !hasWritten || hasMark(object, keepMark) || kind?.isTolerated?.(object)) return undefined;
    const { source } = await this.#sourceOf(object);
    const [account] = source && !kind?.optOut?.(source) ? this.#accountsIn(source) : [];
    if (!account?.objects || account.release.upgrade || !(await account.isCurrent())) return undefined;
    const { deployer, namespace, name } = account.release;
    const why = `${this.#profile.title} has applied this, and its ${kind?.kind} no longer lists it.`;
    return abandonedObject({ deployer, namespace, name }, object, why, keepMark);
  }

  /** One deployer applies all of a manifest. */
  async upgrade(question: Question): Promise<Upgrade> {
    const { release, locate, defaultNamespace, coming: manifests = [] } = question;
    const profile = this.#profile;
    const { source, problem } = profile.upgrade ? await this.#sourceNamed(release) : {};
    const config = source && (await this.#configOf(source));
    const running = new Map(
      (await locate(question.running ?? [], defaultNamespace)).map(({ manifest }) => [
        identityOf(refOf(manifest)),
        manifest,
      ]),
    );
    const writeOf = (located: Located): Write =>
      this.#writeOf(question, config, located, running.get(identityOf(refOf(located.manifest))));
    if (profile.upgrade) {
      const advice = source && question.origin && profile.source?.howToRender?.(source, manifests, question.origin);
      if (advice) return untriedUpgrade(release, advice);
      const upgrade = await profile.upgrade({ view: this.#view, question, config, writeOf });
      return { ...upgrade, unchecked: [...doubtsAbout(profile, config, problem), ...(upgrade.unchecked ?? [])] };
    }
    const coming = await locate(manifests, defaultNamespace);
    // A controller applies definitions first and waits for them. A command has one go.
    const kinds = profile.isRunByHand ? "looked-up-first" : "looked-up-in-turn";
    const pruned = question.isPartial ? {} : await profile.prunes?.(this.#view, question, coming);
    return { release, writes: coming.map(writeOf), kinds, isInOrder: profile.isRunByHand, ...pruned };
  }

  #writeOf(question: Question, config: Config | undefined, located: Located, running: KubeObject | undefined): Write {
    const { applier: main, options, serverSide } = question;
    const profile = this.#profile;
    const { live, manifest } = located;
    const own = live && question.applierOf(live, { manifest });
    // A deployer may be told to use another method for single objects.
    const { method = profile.clientSide ?? "server-side", entry } = (own?.profile === profile ? own : main) ?? {};
    const deployer: Deployer = {
      profile,
      manager: (options ? options.manager : entry?.manager) ?? profile.managers[0],
      method: nextMethod(profile, profile.methodFor?.({ config, options }, manifest, method) ?? method, serverSide),
      wasClientSide: method !== "server-side",
      config,
      options,
    };
    const current = (live && own && recordedManifest(live, own)) ?? (running && asSent(deployer, running, live));
    return { ...located, deployer, manifest: asSent(deployer, manifest, live), current };
  }

  async #configOf(source: KubeObject): Promise<Config> {
    const place = this.#profile.source?.sharedSettings?.(source);
    if (!place) return { source };
    if (place.isElsewhere) return { source, whyNotShared: `${place.name} is on the hub` };
    try {
      return { source, shared: await remember(this.#shared, place.namespace, () => readShared(this.#view, place)) };
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof InputError)) throw error;
      return {
        source,
        whyNotShared:
          error instanceof ApiError ? `reading ${place.name} fails with HTTP ${error.status}` : error.message,
      };
    }
  }

  /** The resource that has the deployer deploy `object`. */
  #sourceOf(object: KubeObject): Promise<Found> {
    return this.#sourceWith((source) => this.#profile.source?.deploys(source, object));
  }

  #sourceNamed(release: Release): Promise<Found> {
    const isIt = (each: Release): boolean => releaseKey(each) === releaseKey(release);
    return this.#sourceWith((source) => this.#profile.source?.releasesIn(source).some(isIt), release.namespace);
  }

  /** Rights often end at one namespace, so that is tried too. */
  async #sourceWith(test: (source: KubeObject) => unknown, namespace?: string): Promise<Found> {
    const { objects, problem } = await this.#sources();
    const source =
      objects.find(test) ?? (problem && namespace ? (await this.#sources(namespace)).objects.find(test) : undefined);
    return source ? { source } : { problem };
  }

  async #sources(namespace?: string): Promise<KindList> {
    const { source } = this.#profile;
    if (!source) return { objects: [] };
    const given = this.#view.sources.filter((each) => this.isAnchor(each));
    const list = await this.#view.lists.get({ ...source, namespace });
    if (given.length === 0) return list;
    const brought = new Set(given.map((each) => identityOf(refOf(each))));
    return { ...list, objects: [...given, ...list.objects.filter((each) => !brought.has(identityOf(refOf(each))))] };
  }

  #accountsIn(source: KubeObject): Account[] {
    const kind = this.#profile.source as Source;
    const gistOf = (each: KubeObject | undefined): string =>
      JSON.stringify(each && [kind.releasesIn(each), kind.listedIn?.(each)]);
    const isCurrent = async (): Promise<boolean> => {
      // It was read for this very run, and cannot be asked for again from here.
      if (this.#view.sources.includes(source)) return true;
      const resource = await this.#view.resources.findIfServed({ type: kind.kind, group: kind.group });
      const { namespace, name } = source.metadata;
      return gistOf(resource && (await this.#view.api.get({ resource, namespace, name }))) === gistOf(source);
    };
    const isOptional = kind.optOut?.(source) !== undefined;
    return kind.releasesIn(source).map((release) => ({
      release,
      anchors: [refOf(source)],
      home: kind.homeOf?.(source),
      objects: kind.listedIn?.(source)?.map((each) => (isOptional ? { ...each, isOptional } : each)),
      isCurrent,
      recreate: async (object) => kind.recreate?.(source, object),
    }));
  }
}

const onHub = ({ kind }: Source): string => `its ${kind} is not in this cluster, and may be on a hub`;

/** What keeps an upgrade from a `pass`, whatever becomes of its objects. */
export function doubtsAbout(
  { source: kind }: Applier,
  config: Config | undefined,
  problem: string | undefined,
): Unchecked[] {
  if (!kind) return [];
  if (!config)
    return [
      {
        message: `Its options, and what it prunes, could not be told: ${problem ?? onHub(kind)}.${kind.howToSee ? ` ${kind.howToSee}` : ""}`,
      },
    ];
  return (kind.notModelled?.(config) ?? []).map((setting) => ({
    message: `Its ${kind.kind} has ${setting}, which is not modelled.`,
  }));
}

async function readShared({ api }: ClusterView, { keys, namespace, name }: SharedSettings): Promise<JsonObject> {
  const data = (await api.get({ resource: CONFIG_MAPS, namespace, name }))?.data;
  const wanted = Object.entries(isJsonObject(data) ? data : {}).filter(([key]) => keys.test(key));
  if (wanted.length === 0) return {};
  const { parseYamlDocuments } = await import("../formats/yaml.ts");
  // A value may itself be YAML in a string.
  const parsed = (text: Json | undefined, key: string): Json | undefined => {
    const value = typeof text === "string" ? parseYamlDocuments(text, `${key} in ${name}`)[0]?.value : text;
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([name, part]) => [
        name,
        name === "ignoreDifferences" || isJsonObject(part) ? parsed(part, name) : part,
      ]),
    );
  };
  return Object.fromEntries(wanted.map(([key, text]) => [key, parsed(text, key)]));
}
