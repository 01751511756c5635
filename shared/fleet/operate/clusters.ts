import { randomBytes } from "node:crypto";
import pMap from "p-map";
import { validated } from "../../formats/input-error.ts";
import { type Check, newCheck } from "../model/check.ts";
import { type Cluster, SOURCE_KINDS, type SourceKind } from "../model/cluster.ts";
import { clusterName, type Labels, labelsSchema, matchesSelector, NO_MODULE, sha256 } from "../model/names.ts";
import { after, instantOf } from "../model/time.ts";
import { composeToken, withToken } from "../model/tokens.ts";
import type { Fleet, KubeconfigStore } from "../ports.ts";
import { checkCluster, wakeCheck } from "../store/checks.ts";
import type { Collection } from "../store/collection.ts";
import { WRITES_AT_ONCE } from "../store/collection.ts";
import { bindName, freeName } from "../store/identities.ts";
import { applyToCheck } from "../store/machines.ts";

const NOT_YET_KNOWN: Partial<Cluster> = {
  uid: undefined,
  ownUser: undefined,
  restart: undefined,
  lastEventAt: undefined,
};

export interface Registrar extends Fleet {
  kubeconfigs: KubeconfigStore;
}

export interface Registration extends Partial<Record<SourceKind, string | undefined>> {
  name: string;
  /** As `checkStoredKubeconfig` returned it. */
  credential: { kubeconfig: string; server: string; kind: string; expiresAt?: string | undefined };
  /** Names the kubeconfig store, so that a kubeconfig is stored again once the deployment has another. */
  storeName?: string | undefined;
  /** Added to those that the cluster has. */
  labels?: Labels | undefined;
  /** Missing if the cluster was not asked. The first check then pins it. */
  identity?: { uid: string; ownUser: string | undefined } | undefined;
  /** Accepts a cluster that has been rebuilt under this name. Without `identity`, it is taken to have been. */
  replace?: boolean | undefined;
}

export interface Registered {
  cluster: Cluster;
  created: boolean;
  /** It is another cluster than the one that had this name. */
  replaced: boolean;
  /** Whether a kubeconfig was written to the store. */
  stored: boolean;
  /** The webhook token of a new cluster. Only its hash is kept. */
  token?: string | undefined;
}

export async function requireCluster({ store }: Pick<Fleet, "store">, name: string): Promise<Cluster> {
  const cluster = await store.clusters.get({ name });
  if (!cluster) throw notRegistered(name);
  return cluster;
}

/** The clusters that have these labels, by name. A mistyped selector must not pass for an empty result, so none is an error. */
export async function selectClusters({ store }: Pick<Fleet, "store">, selector: Labels): Promise<Cluster[]> {
  const clusters = (await store.listClusters().all()).filter(({ labels }) => matchesSelector(labels, selector));
  if (clusters.length > 0) return clusters.sort((a, b) => a.name.localeCompare(b.name));
  throw noneSelected(selector);
}

export function noneSelected(selector: Labels): Error {
  const wanted = Object.entries(selector).map((pair) => pair.join("="));
  if (wanted.length === 0) return new Error("no cluster is registered: see fieldwarden fleet register");
  return new Error(`no cluster has the labels ${wanted.join(",")}: see fieldwarden fleet clusters`);
}

/** Registers a cluster, or refreshes or replaces it. Its labels, tokens, mode, holds and modules stay. */
export async function register(fleet: Registrar, registration: Registration): Promise<Registered> {
  const { store, now } = fleet;
  const { name, identity, credential: offered } = registration;
  validated(clusterName, name, JSON.stringify(name));
  const known = await store.clusters.get({ name });
  const labels = validated(labelsSchema, { ...known?.labels, ...registration.labels }, "the labels");
  const replaced = known?.uid !== undefined && (identity ? identity.uid !== known.uid : registration.replace === true);
  if (replaced && !registration.replace) {
    throw new Error(
      `${name} is another cluster, whose kube-system has UID ${known.uid}: if it was rebuilt, pass --replace`,
    );
  }
  if (identity) await bindName(fleet, identity.uid, name);
  await bindSources(fleet, registration);
  // Before the new UID is stored, so that a replacement that was interrupted can be repeated.
  if (known && replaced) await forgetEarlierCluster(fleet, known);

  const digest = sha256((registration.storeName ?? "") + offered.kubeconfig);
  // Secrets Manager limits how often a secret may be written. For an unreachable cluster, the stored one may be at fault.
  const stored = known?.credential.digest !== digest || known.unreachable !== undefined;
  if (stored) await fleet.kubeconfigs.put(name, offered.kubeconfig);
  const expiresAt = offered.expiresAt && instantOf(offered.expiresAt);
  const credential = { digest, server: offered.server, kind: offered.kind, since: now(), expiresAt };

  const token = composeToken(name, randomBytes(32));
  const fresh: Cluster = {
    name,
    labels,
    registeredAt: now(),
    ...(!known && (await namesSetAside(fleet)).includes(name) && { mode: "observe" }),
    holds: [],
    tokens: withToken([], token, now()),
    credential,
  };
  const cluster = await store.clusters.change(known ?? { name }, (current = fresh) => ({
    ...current,
    ...(stored && { credential, unreachable: undefined }),
    ...(replaced && NOT_YET_KNOWN),
    ...identity,
    labels: { ...current.labels, ...registration.labels },
    logGroup: registration.logGroup ?? current.logGroup,
    certificateSubject: registration.certificateSubject ?? current.certificateSubject,
  }));
  await store.checks.replace(undefined, newCheck(name, NO_MODULE, now()));
  if (known && (replaced || known.unreachable || JSON.stringify(known.labels) !== JSON.stringify(cluster.labels))) {
    await pMap(await store.checksOf(name), (check) => wakeCheck(fleet, check));
  }
  const created = cluster.tokens[0]?.hash === sha256(token);
  return { cluster, created, replaced, stored, token: created ? token : undefined };
}

export async function namesSetAside({ store }: Pick<Fleet, "store">): Promise<string[]> {
  return (await store.setAside.get({}))?.names ?? [];
}

/** The cluster is checked at once, since the change may have moved it to another wave or opened its gate. */
export async function changeCluster(
  fleet: Fleet,
  name: string,
  change: (cluster: Cluster) => Cluster,
): Promise<Cluster> {
  const cluster = await fleet.store.clusters.update({ name }, (current) => {
    const next = change(current);
    return { ...next, labels: validated(labelsSchema, next.labels, "the labels") };
  });
  if (!cluster) throw notRegistered(name);
  await checkCluster(fleet, name);
  return cluster;
}

/** Also if it is in backoff. */
export async function checkAtOnce(fleet: Fleet, name: string): Promise<void> {
  await changeCluster(fleet, name, ({ unreachable, ...cluster }) => ({
    ...cluster,
    unreachable: unreachable && { ...unreachable, retryAt: fleet.now() },
  }));
}

/** Resolves to the new token. The earlier ones work for `overlapSeconds` more. */
export async function rotateToken({ store, now }: Fleet, name: string, overlapSeconds: number): Promise<string> {
  const token = composeToken(name, randomBytes(32));
  const cluster = await store.clusters.update({ name }, (current) => ({
    ...current,
    tokens: withToken(current.tokens, token, after(now(), overlapSeconds)),
  }));
  if (!cluster) throw notRegistered(name);
  return token;
}

/** Forgets all but the journal. The registration goes last, so a removal that was interrupted can be repeated. */
export async function removeCluster(fleet: Registrar, name: string): Promise<void> {
  const { store } = fleet;
  const cluster = await requireCluster(fleet, name);
  await fleet.kubeconfigs.delete(name);
  const checks = await store.checksOf(name);
  await forgetObservations(fleet, name, checks);
  await deleteAll(store.checks, checks);
  for (const kind of SOURCE_KINDS) {
    const value = cluster[kind];
    if (value) await store.sources.delete({ kind, value });
  }
  await freeName(fleet, cluster);
  await store.clusters.delete(cluster);
}

async function forgetEarlierCluster(fleet: Fleet, cluster: Cluster): Promise<void> {
  const { name } = cluster;
  await freeName(fleet, cluster);
  const checks = await fleet.store.checksOf(name);
  await forgetObservations(fleet, name, checks);
  const event = { type: "clusterReplaced", now: fleet.now() } as const;
  await pMap(checks, (check) => applyToCheck(fleet, check, event), { concurrency: WRITES_AT_ONCE });
}

/** Deletes what the checks have found out about a cluster. */
async function forgetObservations({ store }: Fleet, name: string, checks: Check[]): Promise<void> {
  await deleteAll(store.verified, checks);
  await deleteAll(store.findings, await store.findingsOf(name));
  await deleteAll(store.histories, await store.historiesOf(name));
  await store.eventFilters.delete({ cluster: name });
  await store.forgetCluster(name);
}

async function bindSources({ store }: Fleet, registration: Registration): Promise<void> {
  for (const kind of SOURCE_KINDS) {
    const value = registration[kind];
    if (!value) continue;
    const binding = await store.sources.get({ kind, value });
    const holder =
      binding && binding.cluster !== registration.name
        ? await store.clusters.get({ name: binding.cluster })
        : undefined;
    const isBound =
      holder?.[kind] !== value && (await store.sources.replace(binding, { kind, value, cluster: registration.name }));
    if (!isBound) throw new Error(`${value} already stands for ${holder?.name ?? "another cluster"}`);
  }
}

async function deleteAll<Id>(collection: Pick<Collection<Id, Id & object>, "delete">, ids: Id[]): Promise<void> {
  await pMap(ids, (id) => collection.delete(id), { concurrency: WRITES_AT_ONCE });
}

function notRegistered(name: string): Error {
  return new Error(`no cluster ${name} is registered: see fieldwarden fleet clusters`);
}
