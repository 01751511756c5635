import { pagesOf } from "../../../shared/cluster/pages.ts";
import { SECRETS } from "../../../shared/cluster/resources.ts";
import { isSecret, type KubeObject } from "../../../shared/fields/object.ts";
import type { Labels } from "../../../shared/fleet/model/names.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { SECRET_FORMATS, type SecretFormat } from "../../../shared/kube/credentials/cluster-secrets.ts";
import { loadUserKubeconfig } from "../../../shared/kube/credentials/user-kubeconfig.ts";
import { readManifests } from "../../input/manifest-files.ts";

export type ImportSource = "contexts" | keyof typeof SECRET_FORMATS;

export interface SourceOptions {
  kubeconfig?: string;
  context?: string[];
  namespace?: string;
  selector?: string;
  filename?: string[];
}

export interface Candidate {
  /** As its source spells it. */
  name: string;
  /** Where it was found. */
  origin: string;
  labels: Labels;
  /** May throw, which fails this cluster alone. */
  kubeconfig(): string;
}

export async function findCandidates(source: ImportSource, options: SourceOptions): Promise<Candidate[]> {
  if (source === "contexts") return candidatesOfContexts(options);
  const format: SecretFormat = SECRET_FORMATS[source];
  const secrets = options.filename
    ? await readManifests(options.filename, { keepSaved: true })
    : await listSecrets(format, options);
  return secrets.filter(isSecret).flatMap((secret) => {
    const name = format.nameOf(secret);
    if (name === undefined) return [];
    const { namespace, name: secretName, labels } = secret.metadata;
    return {
      name,
      origin: `Secret ${namespace ? `${namespace}/` : ""}${secretName}`,
      labels: Object.fromEntries(Object.entries(labels ?? {}).filter(([key]) => format.keepsLabel(key))),
      kubeconfig: () => format.kubeconfigOf(secret),
    };
  });
}

function candidatesOfContexts({ kubeconfig, context, filename, namespace, selector }: SourceOptions): Candidate[] {
  if (filename || namespace || selector) {
    throw new Error("--filename, --namespace and --selector choose Secrets; for contexts, pass --kubeconfig");
  }
  const config = loadUserKubeconfig(kubeconfig);
  return (context ?? config.contexts).map((name) => ({
    // `aws eks update-kubeconfig` names a context by the cluster's ARN.
    name: name.replace(/^arn:[^/]+:cluster\//, ""),
    origin: `context ${name}`,
    labels: {},
    kubeconfig: () => config.extract(name),
  }));
}

async function listSecrets(format: SecretFormat, options: SourceOptions): Promise<KubeObject[]> {
  const config = loadUserKubeconfig(options.kubeconfig);
  const [context, ...others] = options.context ?? [];
  if (others.length > 0) throw new Error("name the one management cluster with --context");
  const connection = config.connect(config.choose(context));
  const labelSelector = [format.selector, options.selector].filter(Boolean).join();
  const listing = { namespace: options.namespace ?? format.namespace, labelSelector, limit: 250 };
  const secrets: KubeObject[] = [];
  try {
    for await (const { items } of pagesOf(new KubeClient(connection), SECRETS, listing)) secrets.push(...items);
  } finally {
    connection.close();
  }
  return secrets;
}
