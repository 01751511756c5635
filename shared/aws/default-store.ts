// The kubeconfig store of a stack that names none. A template cannot tell a new stack from one that is being updated,
// so the first kubeconfig that is stored settles it, for good.
import * as z from "zod";
import { PARTITIONS } from "../fleet/model/deployment.ts";
import type { KubeconfigStore } from "../fleet/ports.ts";
import { Collection } from "../fleet/store/collection.ts";
import { Store } from "../fleet/store/store.ts";
import type { Table } from "../fleet/store/table.ts";

const choiceSchema = z.object({ store: z.enum(["secrets-manager", "table"]) });
type Choice = z.output<typeof choiceSchema>;

export function defaultStore(
  table: Table,
  open: (store: Choice["store"]) => Promise<KubeconfigStore>,
): KubeconfigStore {
  const choices = new Collection<object, Choice>(table, {
    schema: choiceSchema,
    key: () => ({ partition: PARTITIONS.settings, sort: "kubeconfig-store" }),
  });
  let settled: Promise<KubeconfigStore> | undefined;

  /** Until there is a choice, any cluster is one that an earlier version has put into Secrets Manager. */
  async function current(): Promise<KubeconfigStore> {
    if (settled) return settled;
    const choice = await choices.get({});
    if (!choice) return open("secrets-manager");
    settled = open(choice.store);
    return settled;
  }

  async function settle(): Promise<void> {
    const hasClusters = (await new Store(table).listClusters().first()) !== undefined;
    // Of two first registrations, one wins, and the other then reads its choice.
    await choices.replace(undefined, { store: hasClusters ? "secrets-manager" : "table" });
  }

  return {
    async put(cluster, kubeconfig) {
      if (!settled && !(await choices.get({}))) await settle();
      await (await current()).put(cluster, kubeconfig);
    },
    get: async (cluster) => (await current()).get(cluster),
    delete: async (cluster) => (await current()).delete(cluster),
  };
}
