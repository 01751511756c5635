// One cluster has one name. Under a second it would escape its mode and its holds, and count twice in every spread.

import type { Cluster } from "../model/cluster.ts";
import { after, MINUTE } from "../model/time.ts";
import type { Fleet } from "../ports.ts";

export class SecondNameError extends Error {
  override readonly name = "SecondNameError";
}

/** Throws if the cluster is registered under another name. If it was, its journal follows it, so that undo finds that. */
export async function bindName({ store, now }: Pick<Fleet, "store" | "now">, uid: string, name: string): Promise<void> {
  const known = await store.identities.get({ uid });
  if (known?.name === name && !known.freedAt) return;
  if (known && known.name !== name) {
    const { freedAt } = known;
    // The name is bound just before the registration is stored.
    const isTaken = !freedAt && (now() < after(known.at, MINUTE) || (await store.clusters.get(known))?.uid === uid);
    if (isTaken) {
      const choice = `use that name, or first run "fieldwarden fleet remove ${known.name}"`;
      throw new SecondNameError(`${name} is the cluster that is registered as ${known.name}: ${choice}`);
    }
    for (const record of freedAt ? await store.journalOf(known.name) : []) {
      if (freedAt && record.at > freedAt) continue;
      await store.journal.put({ ...record, cluster: name, writtenAs: record.writtenAs ?? record.cluster });
      await store.journal.delete(record);
    }
  }
  if (!(await store.identities.replace(known, { uid, name, at: now() }))) await bindName({ store, now }, uid, name);
}

export async function freeName({ store, now }: Fleet, { uid, name }: Cluster): Promise<void> {
  if (uid)
    await store.identities.update({ uid }, (known) => (known.name === name ? { ...known, freedAt: now() } : known));
}
