// Which audit events deserve a look. Nearly none do: appliers re-apply everything every few minutes.
import type { OwnerClass } from "../ownership/finding.ts";
import type { KubeObject, ManagedFieldsEntry } from "../ownership/object.ts";
import type { ObservedWrite } from "../ownership/observed-write.ts";
import { classifyOwners, KNOWN_APPLIERS, OWN_MANAGER, ofClass } from "../ownership/owners.ts";
import type { Policy } from "../ownership/policy.ts";
import { sha256 } from "./names.ts";
import type { Instant } from "./time.ts";
import type { Hint } from "./work.ts";

export const WRITES_KEPT = 12;
const OWNERS_BYTES_KEPT = 96 * 1024;
const MAX_ATTENTION_ENTRIES = 2000;

/** Controllers make these by the thousand, and no module ships them. */
const CHURNING_TYPES = new Set([
  "/pods",
  "/nodes",
  "/endpoints",
  "apps/replicasets",
  "apps/controllerrevisions",
  "discovery.k8s.io/endpointslices",
  "certificates.k8s.io/certificatesigningrequests",
]);

/** What one cluster's passes have learnt about which events matter. Each map is from `attentionKey` to an expiry. */
export interface Attention {
  cluster: string;
  /** The cluster has been checked, so `watched` can be relied on. */
  surveyed: boolean;
  /** Objects with a second owner, on which the applier's next apply may leave something behind. */
  watched: Record<string, Instant>;
  /** Objects whose controllers have written enough for a verdict. */
  muted: Record<string, Instant>;
}

export type Writer = "applier" | "person" | "controller";

/** Leaves out the type, which events and findings spell differently. A false match only costs one look. */
export function attentionKey({ namespace = "", name }: { namespace?: string | undefined; name: string }): string {
  return sha256(`${namespace}/${name}`).slice(0, 12);
}

/** `entries` with `keys` lasting until `until`, less what has expired. Past the limit, sweeps make up for it. */
export function withEntries(
  entries: Attention["watched"],
  keys: string[],
  until: Instant,
  now: Instant,
): Attention["watched"] {
  const live = Object.entries(entries).filter(([key, end]) => now < end && !keys.includes(key));
  return Object.fromEntries([...live, ...keys.map((key) => [key, until])].slice(-MAX_ATTENTION_ENTRIES));
}

/** `policy`, where the appliers that published modules name count too. */
export function withAppliers<Full extends Policy>(policy: Full, appliers: readonly string[]): Full {
  if (appliers.length === 0) return policy;
  const named = policy.appliers.length > 0 ? policy.appliers : KNOWN_APPLIERS;
  return { ...policy, appliers: [...new Set([...named, ...appliers])] };
}

/** The first test, cheap enough for every event. */
export function mayMatter(
  event: { user: string; manager: string; group: string; type: string },
  ownUser: string | undefined,
): boolean {
  // The applier may use the same credential, so the user alone does not tell; anyone can claim the manager.
  if (event.user === ownUser && event.manager === OWN_MANAGER) return false;
  return !CHURNING_TYPES.has(`${event.group}/${event.type}`);
}

/** Remembers its answers: a batch has few managers. */
export function writerClassifier(policy: Policy): (manager: string) => Writer {
  const known = new Map<string, Writer>();
  const classify = (manager: string): Writer => {
    if (hasOwner([{ manager, operation: "Apply" }], policy, "applier")) return "applier";
    return hasOwner([{ manager, operation: "Update" }], policy, "controller") ? "controller" : "person";
  };
  return (manager) => {
    const writer = known.get(manager) ?? classify(manager);
    known.set(manager, writer);
    return writer;
  };
}

/** One hint for each object, however many writes there are to it. */
export function toHints(events: Iterable<{ target: Hint["target"]; write: ObservedWrite }>): Hint[] {
  const hints = new Map<string, Hint>();
  for (const { target, write } of events) {
    const key = targetKey(target);
    const hint = hints.get(key) ?? { target, writes: [] };
    hint.writes.push(write);
    hints.set(key, hint);
  }
  return [...hints.values()].map(({ target, writes }) => ({ target, writes: recentWrites(writes) }));
}

export function targetKey({ group, type, namespace = "", name }: Hint["target"]): string {
  return `${group}/${type}/${namespace}/${name}`;
}

/** The last few of `writes`, oldest first, each once. Owners are kept from the newest back, while there is room. */
export function recentWrites(writes: ObservedWrite[]): ObservedWrite[] {
  if (writes.length === 1) return writes;
  const distinct = new Map(writes.map((write) => [`${write.at} ${write.manager}`, write]));
  const newestFirst = [...distinct.values()].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  let room = OWNERS_BYTES_KEPT;
  const kept = newestFirst.slice(0, WRITES_KEPT).map((write) => {
    const { managedFields, ...bare } = write;
    room -= JSON.stringify(managedFields ?? []).length;
    return room >= 0 ? write : bare;
  });
  return kept.reverse();
}

/** The second test, for what passed the first. */
export function hintFilter(policy: Policy, attention: Attention | undefined, now: Instant): (hint: Hint) => boolean {
  const writerOf = writerClassifier(policy);
  const isMuted = lookup(attention?.muted ?? {}, now);
  const isWatched = lookup(attention?.watched ?? {}, now);

  return (hint) =>
    hint.writes.some(({ manager, managedFields }) => {
      const writer = writerOf(manager);
      if (writer === "person") return true;
      if (writer === "controller") return !isMuted(hint);
      // An entry's time does not show whether the apply changed anything: giving up a shared field leaves it as it was.
      if (managedFields) return hasLeftovers(managedFields, policy, writerOf);
      return !attention?.surveyed || isWatched(hint);
    });
}

function lookup(entries: Attention["watched"], now: Instant): (hint: Hint) => boolean {
  const keys = new Set(Object.keys(entries).filter((key) => now < (entries[key] ?? now)));
  return ({ target }) => keys.size > 0 && keys.has(attentionKey(target));
}

function hasLeftovers(entries: ManagedFieldsEntry[], policy: Policy, writerOf: (manager: string) => Writer): boolean {
  const others = entries.filter(({ subresource, operation, manager = "" }) => {
    return !subresource && (operation !== "Apply" || writerOf(manager) !== "applier");
  });
  if (others.length === 0) return false;
  const bare = entries.map(({ fieldsV1: _fields, ...entry }) => entry);
  return hasOwner(bare, policy, "stale", "manual", "unknown");
}

function hasOwner(entries: ManagedFieldsEntry[], policy: Policy, ...classes: OwnerClass[]): boolean {
  const object: KubeObject = { apiVersion: "", kind: "", metadata: { name: "", managedFields: entries } };
  return ofClass(classifyOwners(object, policy), ...classes).length > 0;
}
