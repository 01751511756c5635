import type { MintEksToken } from "../../formats/eks-identity.ts";
import type { Connection } from "../connection.ts";
import { pemOf } from "./kubeconfig.ts";
import { type Access, bearer, RenewingConnection } from "./renewing-connection.ts";
import { checkStoredKubeconfig, type StoredKubeconfig } from "./stored-kubeconfig.ts";

export interface StoredSource {
  /** Reads the kubeconfig from its store. It is called again after a 401, so it must not cache. */
  load(): Promise<string>;
  mintEksToken: MintEksToken;
}

export interface StoredConnection extends Connection {
  /** Of the credential that was loaded last; RFC 3339. */
  expiresAt(): string | undefined;
}

/** Whoever can write to the store may have gone around registration, so each load is checked again. */
export async function connectStored({ load, mintEksToken }: StoredSource): Promise<StoredConnection> {
  let stored = checkStoredKubeconfig(await load());
  const connection = new RenewingConnection(stored.server, async (wasRefused) => {
    if (wasRefused) {
      const rotated = checkStoredKubeconfig(await load());
      // A pass that began on one server must not go on at another.
      if (rotated.server === stored.server) stored = rotated;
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
