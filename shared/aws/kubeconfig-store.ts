import type { KMSClientConfig } from "@aws-sdk/client-kms";
import type { SecretsManagerClientConfig } from "@aws-sdk/client-secrets-manager";
import type { KubeconfigStore } from "../fleet/ports.ts";
import type { Table } from "../fleet/store/table.ts";
import { defaultStore } from "./default-store.ts";

/** `setting` is what `kubeconfigStoreSetting` made. Only that store's SDK client is loaded. */
export async function openKubeconfigStore(
  setting: string,
  table: Table,
  config: KMSClientConfig & SecretsManagerClientConfig = {},
): Promise<KubeconfigStore> {
  const [, kind, where = ""] = /^([^:]+):(.+)$/.exec(setting) ?? [];
  if (kind === "auto") {
    const [prefix, keyArn] = where.split(" ");
    const open = (store: string): Promise<KubeconfigStore> =>
      openKubeconfigStore(`${store}:${store === "table" ? keyArn : prefix}`, table, config);
    return defaultStore(table, open);
  }
  if (kind === "table") return new (await import("./sealed-kubeconfigs.ts")).SealedKubeconfigs(where, table, config);
  if (kind === "secrets-manager") return new (await import("./secrets.ts")).Secrets(where, config);
  throw new Error(
    `the kubeconfig store is "${setting}", which is not secrets-manager:PREFIX, table:KEY or auto:PREFIX KEY`,
  );
}
