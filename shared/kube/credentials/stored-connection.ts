import type { RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { MintEksToken } from "../../formats/eks-identity.ts";
import { parseUntrustedJson } from "../../formats/json-text.ts";
import type { Connection } from "../connection.ts";
import { type Access, RenewingConnection } from "./renewing-connection.ts";
import { checkStoredText, type StoredKubeconfig } from "./stored-rules.ts";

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
  let stored = await checked(await load());
  const connection = new RenewingConnection(stored.server, async (wasRefused) => {
    const rotated = wasRefused ? await checked(await load()) : stored;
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

/** Registration stores JSON. Only a secret that something else has rotated is worth loading a YAML parser for. */
async function checked(text: string): Promise<StoredKubeconfig> {
  if (text.startsWith('{"')) return checkStoredText(text, parseUntrustedJson);
  return (await import("./stored-kubeconfig.ts")).checkStoredKubeconfig(text);
}

/** KubeConfig would run any plugin and read any file, so it is given nothing but inline data that has been checked. */
async function accessOf({ cluster, user, eks }: StoredKubeconfig, mintEksToken: MintEksToken): Promise<Access> {
  const minted = eks && (await mintEksToken(eks));
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: "stored",
      server: cluster.server,
      caData: cluster["certificate-authority-data"],
      tlsServerName: cluster["tls-server-name"],
      skipTLSVerify: false,
    },
    {
      name: "stored",
      token: minted?.token ?? user.token?.trim(),
      certData: user["client-certificate-data"],
      keyData: user["client-key-data"],
    },
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  // Its agent is left behind: that opens a connection for each request.
  const { ca, cert, key, servername, headers } = options;
  return {
    cluster,
    headers: headers as Access["headers"],
    tls: { ca, cert, key, servername },
    staleAt: minted?.expiresAt.getTime(),
  };
}
