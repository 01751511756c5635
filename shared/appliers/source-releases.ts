import { remember } from "../basics/collections.ts";
import { isJsonObject, type Json, type JsonObject } from "../basics/json.ts";
import type { KindList } from "../engine/kind-lists.ts";
import { ApiError } from "../engine/kube-api.ts";
import { CONFIG_MAPS } from "../engine/resources.ts";
import { mainEntriesOf } from "../fields/entries.ts";
import { groupOf, identityOf, type KubeObject, refOf } from "../fields/object.ts";
import { matchesGlob } from "../fields/path-pattern.ts";
import { InputError } from "../formats/input-error.ts";
import type { Applier, Source } from "./applier.ts";
import { abandonedObject, failedRelease, hasMark, kubectlWordsFor } from "./faults.ts";
import { recordedManifest } from "./recorded-manifest.ts";
import { type Release, releaseKey } from "./release.ts";
import {
  type Account,
  type Accounts,
  type ClusterView,
  type Fault,
  NO_SETTINGS,
  type Releases,
  type Settings,
  type Unseen,
} from "./releases.ts";
import { asSent, nextMethod } from "./requests/deployer.ts";
import type { Question, Upgrade, Write } from "./upgrade.ts";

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
    const isHere = ({ home, anchors, objects = [] }: Account): boolean =>
      home === namespace || [...anchors, ...objects].some((each) => each.namespace === namespace);
    const accounts = sources
      .flatMap((source) => this.#accountsIn(source))
      .filter(({ release }) => (name ?? release.name) === release.name);
    return { accounts: namespace ? accounts.filter(isHere) : accounts, problems: problem ? [problem] : [] };
  }

  async find(release: Release): Promise<Account | undefined> {
    const { objects } = await this.#sources();
    const isIt = (each: Release): boolean => releaseKey(each) === releaseKey(release);
    const source = objects.find((each) => this.#profile.source?.releasesIn(each).some(isIt));
    return source && this.#accountsIn(source).find((account) => isIt(account.release));
  }

  async settings(object: KubeObject, files: JsonObject[] | undefined): Promise<Settings> {
    const { source: kind, ignoredByFiles, title } = this.#profile;
    const { source, problem } = await this.#sourceOf(object);
    const known = { ...NO_SETTINGS, isConfigured: source !== undefined, problem };
    const unseen = (why: string, holds: Unseen["holds"] = "values"): Settings => ({
      ...known,
      unseen: [{ message: `Whether ${title} has been told to leave this field alone: ${why}.`, holds }],
    });
    if (ignoredByFiles) {
      return files
        ? { ...known, ignoredPaths: ignoredByFiles(files, object) }
        : unseen("its rules are only in the files that it deploys. Give them all with -f", "overwrites");
    }
    if (!kind || (!source && !problem && !kind.ignoredIn)) return known;
    if (!source) return unseen(problem ?? `its ${kind.kind} is not in this cluster, and may be on a hub`);
    const optOut = kind.optOut?.(source);
    const place = kind.sharedSettings?.(source);
    try {
      const shared = place ? await remember(this.#shared, place.namespace, () => readShared(this.#view, place)) : {};
      return { ...known, optOut, ignoredPaths: kind.ignoredIn?.(source, object, shared) ?? [] };
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof InputError)) throw error;
      const why = error instanceof ApiError ? `reading ${place?.name} fails with HTTP ${error.status}` : error.message;
      return { ...unseen(why), optOut, ignoredPaths: kind.ignoredIn?.(source, object, {}) ?? [] };
    }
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
    const where = ["kubectl", "describe", ...kubectlWordsFor(refOf(source))].join(" ");
    return [failedRelease(release, refOf(source), failure, where)];
  }

  async abandoned(object: KubeObject): Promise<Fault | undefined> {
    const { source: kind, managers, keepMark } = this.#profile;
    const hasWritten = mainEntriesOf(object).some(({ manager = "" }) => matchesGlob(managers, manager));
    if (!keepMark || !hasWritten || hasMark(object, keepMark)) return undefined;
    const { source } = await this.#sourceOf(object);
    const [account] = source && !kind?.optOut?.(source) ? this.#accountsIn(source) : [];
    if (!account?.objects || account.release.upgrade || !(await account.isCurrent())) return undefined;
    const { deployer, namespace, name } = account.release;
    const why = `${this.#profile.title} has applied this, and its ${kind?.kind} no longer lists it.`;
    return abandonedObject({ deployer, namespace, name }, object, { why, isUnwanted: true, keepMark });
  }

  /** One deployer applies all of a manifest. */
  async upgrade(question: Question): Promise<Upgrade> {
    const { release, applier: main, options, serverSide } = question;
    const profile = this.#profile;
    const coming = await question.locate(question.coming ?? [], question.defaultNamespace);
    const running = new Map(
      (await question.locate(question.running ?? [], question.defaultNamespace)).map(({ manifest, live }) => [
        identityOf(refOf(manifest)),
        asSent(profile, manifest, live),
      ]),
    );
    const { objects: sources = [] } = profile.source?.defaultsIn ? await this.#sources() : {};
    const source = sources.find((each) => coming.some(({ live }) => live && profile.source?.deploys(each, live)));
    const defaults = source && profile.source?.defaultsIn?.(source);
    const writes = coming.map((located): Write => {
      const { live, manifest } = located;
      const own = live && question.applierOf(live, { manifest });
      // A deployer may be told to use another method for single objects.
      const { method = profile.clientSide ?? "server-side", entry } = (own?.profile === profile ? own : main) ?? {};
      const deployer = {
        profile,
        manager: (options ? options.manager : entry?.manager) ?? profile.managers[0],
        method: nextMethod(profile, method, serverSide),
        wasClientSide: method !== "server-side",
        defaults,
        options,
      };
      return {
        ...located,
        deployer,
        manifest: asSent(profile, manifest, live),
        current: (live && own && recordedManifest(live, own)) ?? running.get(identityOf(refOf(manifest))),
      };
    });
    // A controller applies definitions first and waits for them. A command has one go.
    const kinds = profile.isRunByHand ? "looked-up-first" : "looked-up-in-turn";
    const pruned = question.isPartial ? {} : await profile.prunes?.(this.#view, question, coming);
    return { release, writes, kinds, isInOrder: profile.isRunByHand, ...pruned };
  }

  /** The resource that has the deployer deploy `object`. */
  async #sourceOf(object: KubeObject): Promise<{ source?: KubeObject | undefined; problem?: string | undefined }> {
    const { objects, problem } = await this.#sources();
    return { source: objects.find((source) => this.#profile.source?.deploys(source, object)), problem };
  }

  async #sources(namespace?: string): Promise<KindList> {
    const { source } = this.#profile;
    return source ? this.#view.lists.get({ ...source, namespace }) : { objects: [] };
  }

  #accountsIn(source: KubeObject): Account[] {
    const kind = this.#profile.source as Source;
    const gistOf = (each: KubeObject | undefined): string =>
      JSON.stringify(each && [kind.releasesIn(each), kind.listedIn?.(each)]);
    const isCurrent = async (): Promise<boolean> => {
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

async function readShared(
  { api }: ClusterView,
  { keys, ...place }: { namespace: string; name: string; keys: RegExp },
): Promise<JsonObject> {
  const data = (await api.get({ resource: CONFIG_MAPS, ...place }))?.data;
  const wanted = Object.entries(isJsonObject(data) ? data : {}).filter(([key]) => keys.test(key));
  if (wanted.length === 0) return {};
  const { parseYamlDocuments } = await import("../formats/yaml.ts");
  // A value may itself be YAML in a string.
  const parsed = (text: Json | undefined, key: string): Json | undefined => {
    const value = typeof text === "string" ? parseYamlDocuments(text, `${key} in ${place.name}`)[0]?.value : text;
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
