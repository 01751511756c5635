import type { MintEksToken } from "../../formats/eks-identity.ts";
import type { Connection } from "../connection.ts";
import { pemOf } from "./kubeconfig.ts";
import { type Access, bearer, RenewingConnection } from "./renewing-connection.ts";
import { checkStoredKubeconfig, type StoredKubeconfig } from "./stored-kubeconfig.ts";

export interface StoredSource {
  /** Reads the kubeconfig from its store. It is called again after a 401, so it must not cache. */
  load(): Promise<string>;
  mintEksToken: MintEksToken;
  /** Throws unless a rotated credential leads to the same cluster: behind a gateway, one address serves many. */
  confirm?(rotated: Connection): Promise<unknown>;
}

export interface StoredConnection extends Connection {
  /** Of the credential that was loaded last; RFC 3339. */
  expiresAt(): string | undefined;
}

/** Whoever can write to the store may have gone around registration, so each load is checked again. */
export async function connectStored({ load, mintEksToken, confirm }: StoredSource): Promise<StoredConnection> {
  let stored = checkStoredKubeconfig(await load());
  const connection = new RenewingConnection(stored.server, async (wasRefused) => {
    const rotated = wasRefused ? checkStoredKubeconfig(await load()) : stored;
    // A pass that began on one cluster must not go on in another.
    if (rotated.kubeconfig !== stored.kubeconfig && rotated.server === stored.server) {
      const trial = new RenewingConnection(rotated.server, () => accessOf(rotated, mintEksToken));
      await confirm?.(trial).finally(() => trial.close());
      stored = rotated;
    }
    return accessOf(stored, mintEksToken);
  });
  return Object.assign(connection, { expiresAt: () => stored.expiresAt });
}

async function accessOf({ cluster, user, eks }: StoredKubeconfig, mintEksToken: MintEksToken): Promise<Access> {
  const minted = eks && (await mintEksToken(eks));
  return {
    cluster,
    headers: bearer(minted?.token ?? user.token),
    certificate: { cert: pemOf(user["client-certificate-data"]), key: pemOf(user["client-key-data"]) },
    staleAt: minted?.expiresAt.getTime(),
  };
}
