import { LRUCache } from "lru-cache";
import { ClusterUnreachableError } from "../../shared/cluster/kube-api.ts";
import type { ClusterLink, ClusterLinks, KubeconfigStore } from "../../shared/fleet/ports.ts";
import { identify } from "../../shared/fleet/remediate/identity.ts";
import type { MintEksToken } from "../../shared/formats/eks-identity.ts";
import { InputError } from "../../shared/formats/input-error.ts";
import { KubeClient } from "../../shared/kube/client.ts";
import type { Connection } from "../../shared/kube/connection.ts";
import { connectStored } from "../../shared/kube/credentials/stored-connection.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { reasonOf } from "./runtime.ts";

const LINKS_KEPT = 100;

/** A role that cannot be assumed is one cluster's trouble, not a failure of the function. */
const mintEksToken: MintEksToken = async (identity) => {
  const eks = await import("../../shared/aws/eks-token.ts");
  return eks.mintEksToken(identity).catch((cause: unknown) => {
    throw new ClusterUnreachableError("unauthorized", `cannot make an EKS token: ${reasonOf(cause)}`, { cause });
  });
};

/** Keeps connections and discovery from one invocation to the next. */
export function clusterLinks(kubeconfigs: KubeconfigStore): ClusterLinks {
  const links = new LRUCache<string, { madeFrom: string; link: ClusterLink; close(): void }>({
    max: LINKS_KEPT,
    dispose: ({ close }) => close(),
  });
  return {
    forget: (name) => links.delete(name),

    async open({ name, credential, uid }, { timeoutSeconds, requestsPerSecond }) {
      const madeFrom = [credential.digest, timeoutSeconds, requestsPerSecond].join();
      const known = links.get(name);
      if (known?.madeFrom === madeFrom) return known.link;

      const load = async (): Promise<string> => {
        const kubeconfig = await kubeconfigs.get(name);
        if (kubeconfig === undefined) throw new InputError("refused", "no kubeconfig is stored: register it again");
        return kubeconfig;
      };
      const options = { timeoutMs: timeoutSeconds * 1000, requestsPerSecond };
      const confirm = (rotated: Connection): Promise<string> =>
        identify(new KubeClient(rotated, options), link.identified?.uid ?? uid);
      const connection = await connectStored({ load, mintEksToken, confirm });
      const api = new KubeClient(connection, options);
      const link: ClusterLink = { api, dryRuns: () => dryRunsOn(api), expiresAt: connection.expiresAt };
      links.set(name, { madeFrom, link, close: () => connection.close() });
      return link;
    },
  };
}
