import { groupOf, versionOf } from "../fields/object.ts";
import type { Catalogue, KubeApi, Resource } from "./kube-api.ts";

/** One object, as a person or an audit event names it. */
export interface Target {
  /** A kind, or a resource's plural, singular or short name. */
  type: string;
  /** `""` is the core group; when it is left out, the first group that has the type. */
  group?: string | undefined;
  namespace?: string | undefined;
  name: string;
}

const builtIn = (apiVersion: string, kind: string, namespaced: boolean): Resource => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
  aliases: [],
  verbs: [],
});

export const NAMESPACES = builtIn("v1", "Namespace", false);
export const SECRETS = builtIn("v1", "Secret", true);
export const PODS = builtIn("v1", "Pod", true);
export const CONFIG_MAPS = builtIn("v1", "ConfigMap", true);
export const DEFINITIONS = builtIn("apiextensions.k8s.io/v1", "CustomResourceDefinition", false);

/** The same for a resource in every version. */
export const resourceKey = ({ apiVersion, plural }: Resource): string => `${groupOf(apiVersion)}/${plural}`;

/** Finds resources in discovery. The first miss of a pass refreshes it: a definition may be new. */
export class Resources {
  readonly #api: KubeApi;
  #refreshed: Promise<Catalogue> | undefined;

  constructor(api: KubeApi) {
    this.#api = api;
  }

  /** In `version` if that is served, and otherwise in the preferred version. */
  async find(target: Pick<Target, "type" | "group">, version?: string): Promise<Resource | undefined> {
    const inVersion = (found: Resource[]): Resource | undefined =>
      found.find(({ apiVersion }) => version === undefined || versionOf(apiVersion) === version);

    const cached = inVersion(await this.#matching(target));
    if (cached) return cached;
    this.#refreshed ??= this.#api.catalogue({ refresh: true });
    await this.#refreshed;
    const found = await this.#matching(target);
    return inVersion(found) ?? found[0];
  }

  /** For a kind that most clusters lack, which is not worth refreshing discovery for. */
  async findIfServed(type: Pick<Target, "type" | "group">): Promise<Resource | undefined> {
    return (await this.#matching(type))[0];
  }

  /** Where several groups have a type of that name, the first that has the object. */
  async findHolder(target: Target): Promise<Resource | undefined> {
    const first = await this.find(target);
    const candidates = preferredAmong(await this.#matching(target));
    for (const resource of candidates.length > 1 ? candidates : []) {
      if (await this.#api.get({ ...target, resource })) return resource;
    }
    return first;
  }

  /** `resource` in another API version, if that is served, and otherwise in one that is. */
  inVersion(resource: Resource, apiVersion: string): Promise<Resource | undefined> {
    return this.find({ type: resource.kind, group: groupOf(resource.apiVersion) }, versionOf(apiVersion));
  }

  async isGroupDown(group: string | undefined): Promise<boolean> {
    return (await this.#api.catalogue()).unavailable.some((apiVersion) => groupOf(apiVersion) === group);
  }

  /** Each kind that an applier could have applied, in its preferred version. */
  async repairable(): Promise<Resource[]> {
    const isRepairable = ({ kind, verbs }: Resource): boolean =>
      kind !== "Event" && verbs.includes("list") && verbs.includes("patch");
    return preferredAmong((await this.#api.catalogue()).resources.filter(isRepairable));
  }

  async #matching({ type, group }: Pick<Target, "type" | "group">): Promise<Resource[]> {
    const name = type.toLowerCase();
    return (await this.#api.catalogue()).resources.filter(
      ({ apiVersion, kind, plural, aliases }) =>
        (plural === name || kind.toLowerCase() === name || aliases.includes(name)) &&
        (group === undefined || group === groupOf(apiVersion)),
    );
  }
}

function preferredAmong(resources: Resource[]): Resource[] {
  const preferred = new Map<string, Resource>();
  for (const resource of resources)
    if (!preferred.has(resourceKey(resource))) preferred.set(resourceKey(resource), resource);
  return [...preferred.values()];
}
