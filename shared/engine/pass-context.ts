import { Deployers, viewOf } from "../appliers/deployers.ts";
import { hasOptedOut, IGNORE_ANNOTATION } from "../appliers/ignore.ts";
import type { Release } from "../appliers/release.ts";
import type { Fault } from "../appliers/releases.ts";
import { remember } from "../basics/collections.ts";
import type { KindLists } from "../cluster/kind-lists.ts";
import { ApiError, type Resource } from "../cluster/kube-api.ts";
import { DEFINITIONS, NAMESPACES, type Resources } from "../cluster/resources.ts";
import { groupOf, type KubeObject, type Metadata, type ObjectRef, versionOf } from "../fields/object.ts";
import { mayBeCustom, type Version, versionsOf } from "../kinds/custom-resource-definition.ts";
import { DEFAULT_POLICY } from "../ownership/policy/policy.ts";
import { inForce } from "../ownership/policy/policy-exceptions.ts";
import { type Skip, skipOf } from "../ownership/skips.ts";
import { CoverageTally } from "./coverage.ts";
import { ScopeAccounts } from "./desired/accounts.ts";
import type { PassRequest, Scope } from "./pass-request.ts";
import { NO_WRITES } from "./ports.ts";
import { Writer } from "./writer.ts";

/** A pass's request, with what the pass has learnt about the cluster and need not ask twice. */
export class PassContext {
  readonly request: PassRequest;
  readonly resources: Resources;
  readonly deployers: Deployers;
  readonly accounts: ScopeAccounts;
  readonly lists: KindLists;
  readonly writer: Writer;
  readonly warnings = new Set<string>();
  readonly tally = new CoverageTally();
  readonly unlisted = new Set<Resource>();
  /** The namespaces in which we may not dry-run a pod. */
  readonly cannotCreatePods = new Set<string>();
  /** Whether the references that repairs have removed led anywhere. Many objects share theirs. */
  readonly oldReferences = new Map<string, Promise<boolean>>();
  /** Gaps that are a release's, and no object's. Each counts once. */
  readonly releaseGaps = new Map<string, Skip>();
  /** What each release's record or resource, by its uid and version, says is wrong. */
  readonly statuses = new Map<string, Promise<Fault[]>>();
  /** The objects that the records in scope are to give up. */
  givenUp: ObjectRef[] = [];
  /** A release that is taken to have given its objects up already. */
  giver: Release | undefined;
  /** Why a namespace or a definition could not be read, by its name. */
  readonly unread = new Map<string, string>();
  readonly #namespaces = new Map<string, Promise<Metadata>>();
  readonly #definitions = new Map<string, Promise<KubeObject | undefined>>();

  /** `opened` is what another context has read, of a cluster that has not been written to since. */
  constructor(request: PassRequest, opened?: Deployers) {
    const { api, scope, policy, now = Date.now } = request;
    this.request = { ...request, policy: inForce(policy, now()) };
    const sweep = scope.of === "cluster" && !scope.selector ? scope : undefined;
    this.deployers = opened ?? new Deployers(viewOf(api, { sweep, now, sources: request.sources }));
    this.resources = this.deployers.view.resources;
    this.lists = this.deployers.view.lists;
    this.accounts = new ScopeAccounts(this.deployers, this.request);
    this.writer = new Writer(api);
  }

  /** For work that needs no scope, gate or journal. */
  static aside(request: Pick<PassRequest, "api"> & Partial<PassRequest>): PassContext {
    const scope: Scope = { of: "manifests" };
    const rest = { run: "", cluster: "", policy: DEFAULT_POLICY, attended: false, defaultNamespace: "default" };
    return new PassContext({ ...rest, scope, ...NO_WRITES, ...request });
  }

  noteGap(gap: Skip): void {
    this.releaseGaps.set(`${gap.reason} ${gap.detail}`, gap);
  }

  /** Why no rule may touch `object`, if there is a reason in it or in its namespace. */
  async skipOf({ metadata }: Pick<KubeObject, "metadata">): Promise<Skip | undefined> {
    const own = skipOf(metadata);
    if (own || !metadata.namespace) return own;
    const namespace = await this.namespace(metadata.namespace);
    if (namespace.deletionTimestamp) return { reason: "being-deleted", detail: "its namespace is being deleted" };
    return hasOptedOut(namespace)
      ? { reason: "ignored", detail: `its namespace is annotated ${IGNORE_ANNOTATION}` }
      : undefined;
  }

  /** Has only the name if the namespace may not be read. */
  namespace(name: string): Promise<Metadata> {
    return remember(this.#namespaces, name, async () => (await this.#readNamespace(name))?.metadata ?? { name });
  }

  async reasonToSkip(object: KubeObject): Promise<string | undefined> {
    return (await this.skipOf(object))?.detail;
  }

  /** The API versions of `object`'s owners that its CustomResourceDefinition no longer has. */
  async removedVersions(resource: Resource, object: KubeObject): Promise<string[]> {
    const recorded = new Set(object.metadata.managedFields?.flatMap((entry) => entry.apiVersion ?? []));
    recorded.delete(object.apiVersion);
    // The server itself copes with the old versions of its own kinds.
    if (recorded.size === 0 || !mayBeCustom(resource)) return [];
    const defined = (await this.#versionsOf(resource))?.map(({ name }) => name);
    return defined ? [...recorded].filter((apiVersion) => !defined.includes(versionOf(apiVersion))) : [];
  }

  /** The API version in which a custom resource is stored. */
  async storageVersion(resource: Resource): Promise<string | undefined> {
    const stored = (await this.#versionsOf(resource))?.find(({ storage }) => storage);
    return stored && `${groupOf(resource.apiVersion)}/${stored.name}`;
  }

  definitionOf({ plural, apiVersion }: Resource): Promise<KubeObject | undefined> {
    const name = `${plural}.${groupOf(apiVersion)}`;
    return remember(this.#definitions, name, () => this.#readDefinition(name));
  }

  async #readNamespace(name: string): Promise<KubeObject | undefined> {
    try {
      return await this.request.api.get({ resource: NAMESPACES, name });
    } catch (error) {
      // A person who may not read the namespace can still accept a repair in it.
      if (!(error instanceof ApiError && error.status === 403 && this.request.attended)) throw error;
      this.unread.set(name, `reading namespace ${name} fails with HTTP 403`);
      this.warnings.add(`cannot tell whether namespace ${name} is annotated ${IGNORE_ANNOTATION}: ${error.message}`);
      return undefined;
    }
  }

  async #versionsOf(resource: Resource): Promise<Version[] | undefined> {
    const definition = await this.definitionOf(resource);
    return definition && versionsOf(definition);
  }

  async #readDefinition(name: string): Promise<KubeObject | undefined> {
    try {
      return await this.request.api.get({ resource: DEFINITIONS, name });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.unread.set(name, `reading its definition fails with HTTP ${error.status}`);
      this.warnings.add(`cannot tell which versions ${name} has: ${error.message}`);
      return undefined;
    }
  }
}
