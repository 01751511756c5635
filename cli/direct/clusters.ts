import { distinct } from "../../shared/basics/collections.ts";
import { KubeClient } from "../../shared/kube/client.ts";
import type { ContextEntries } from "../../shared/kube/credentials/kubeconfig.ts";
import { loadUserKubeconfig } from "../../shared/kube/credentials/user-kubeconfig.ts";
import type { DirectOptions } from "./options.ts";

/** A context of the user's kubeconfig. */
export interface Cluster {
  name: string;
  namespace: string;
  /** Runs `work` with a client, and closes its connections afterwards. */
  use<T>(work: (api: KubeClient) => Promise<T>): Promise<T>;
}

/** What a deployer's flags put in place of the kubeconfig's entries. */
export interface Login {
  as?: string | undefined;
  groups?: string[] | undefined;
  token?: string | undefined;
  server?: string | undefined;
  authorityFile?: string | undefined;
  serverName?: string | undefined;
  isInsecure?: boolean;
}

export function openClusters(options: DirectOptions, login: Login = {}): Cluster[] {
  const kubeconfig = loadUserKubeconfig(options.kubeconfig);
  const { contexts, currentContext } = kubeconfig;
  const names = options.allContexts ? contexts : distinct(options.context ?? (currentContext ? [currentContext] : []));
  const choices = contexts.slice(0, 8).join(", ") || "none";
  if (names.length === 0) throw new Error(`the kubeconfig has no current context: pass --context (it has: ${choices})`);

  return names.map((name) => {
    if (!contexts.includes(name))
      throw new Error(`the kubeconfig has no context ${JSON.stringify(name)} (it has: ${choices})`);
    return {
      name,
      namespace: options.namespace ?? kubeconfig.namespaceOf(name) ?? "default",
      async use(work) {
        const connection = kubeconfig.connect(name, (entries) => withLogin(entries, login, name));
        const timeoutMs = options.requestTimeout && options.requestTimeout * 1000;
        try {
          return await work(new KubeClient(connection, { timeoutMs, requestsPerSecond: options.rate }));
        } finally {
          connection.close();
        }
      },
    };
  });
}

function withLogin({ cluster, user }: ContextEntries, login: Login, context: string): ContextEntries {
  const { as, groups, token, server, authorityFile, serverName, isInsecure } = login;
  // Printed commands and the journal know a cluster by its context, and must never lead to another.
  if (server && server.replace(/\/+$/, "") !== cluster.server)
    throw new Error(`the command names another server than context ${context} has; give that server a context`);
  const trust = { "certificate-authority": authorityFile, "certificate-authority-data": undefined };
  return {
    cluster: {
      ...cluster,
      ...((authorityFile || isInsecure) && { ...trust, "insecure-skip-tls-verify": isInsecure }),
      ...(serverName && { "tls-server-name": serverName }),
    },
    user: {
      ...user,
      ...(token && { token, tokenFile: undefined }),
      ...(as && { as }),
      ...(groups?.length ? { "as-groups": groups } : {}),
    },
  };
}
