// Settings and rollouts are read for every piece of work, which would make each a hot key.

import { type Check, outgoingRolloutOf, rolloutOf } from "../model/check.ts";
import type { GateRollouts } from "../model/gate.ts";
import type { Rollout } from "../model/rollout.ts";
import { type Settings, settingsSchema } from "../model/settings.ts";
import { after, type Instant } from "../model/time.ts";
import type { Fleet } from "../ports.ts";
import type { Broadcast, Release } from "./records.ts";
import type { Store } from "./store.ts";

export const SHARED_STATE_SECONDS = 5;
const caches = new WeakMap<Store, Map<string, { readAt: Instant; value: unknown }>>();

export interface SharedState {
  settings(): Promise<Settings>;
  rollout(id: string | undefined): Promise<Rollout | undefined>;
  appliers(): Promise<string[]>;
  selectors(): Promise<Broadcast[]>;
  modules(): Promise<string[]>;
  releasesOf(module: string): Promise<Release[]>;
}

/**
 * Reuses an answer of the last few seconds, if it was read after `notBefore`. Work passes the time when it was queued,
 * so it sees whatever caused it, and a backlog, which is when the load is high, is served from memory.
 */
export function sharedState({ store, now }: Pick<Fleet, "store" | "now">, notBefore: Instant = ""): SharedState {
  const cache = caches.get(store) ?? new Map<string, { readAt: Instant; value: unknown }>();
  caches.set(store, cache);

  async function recent<Value>(key: string, read: () => Promise<Value>): Promise<Value> {
    const readAt = now();
    const oldest = after(readAt, -SHARED_STATE_SECONDS);
    for (const [each, entry] of cache) if (entry.readAt < oldest) cache.delete(each);
    const known = cache.get(key);
    if (known && known.readAt > notBefore) return known.value as Value;
    const value = await read();
    cache.set(key, { readAt, value });
    return value;
  }

  return {
    settings: () => recent("settings", () => readSettings(store)),
    rollout: async (id) => (id ? recent(`rollout ${id}`, () => store.rollouts.get({ id })) : undefined),
    selectors: () => recent("selectors", () => store.allSelectors()),
    modules: () => recent("modules", async () => (await store.modules.get({}))?.names ?? []),
    releasesOf: (module) => recent(`releases ${module}`, () => store.releasesOf(module)),
    appliers: () => recent("appliers", async () => (await store.appliers.get({}))?.names ?? []),
  };
}

export async function readSettings(store: Store): Promise<Settings> {
  const settings = settingsSchema.parse((await store.settings.get({})) ?? {});
  const earlier = Object.entries(settings.decisions ?? {}).filter(([, { changes }]) => !changes);
  // No function may write the settings, so the upgrade has left the changes of such decisions in an item of its own.
  const { causes = {} } = (earlier.length > 0 && (await store.upgrade.get({}))) || {};
  for (const [id, decision] of earlier) decision.changes = causes[id];
  return settings;
}

/** The rollouts that the gate asks about, read afresh. */
export async function readRollouts(store: Store, settings: Settings, check: Check): Promise<GateRollouts> {
  const ids = [settings.transition?.rollout, rolloutOf(check), outgoingRolloutOf(check)];
  const [policyRollout, moduleRollout, outgoingRollout] = await Promise.all(
    ids.map((id) => (id ? store.rollouts.get({ id }) : undefined)),
  );
  return { policyRollout, moduleRollout, outgoingRollout };
}

export function changeSettings(store: Store, change: (settings: Settings) => Settings): Promise<Settings> {
  return store.settings.change({}, (stored): Settings => change(settingsSchema.parse(stored ?? {})));
}

export async function ensureRollout({ store, now }: Fleet, id: string, of: Rollout["of"] = "module"): Promise<Rollout> {
  // A new policy concerns every check. A notification wakes its own.
  const fresh: Rollout = { id, of, state: "running", startedAt: now(), waking: of === "policy" ? {} : undefined };
  return store.rollouts.change({ id }, (known) => known ?? fresh);
}
