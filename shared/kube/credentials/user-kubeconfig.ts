// The direct commands do not use client-node's KubeConfig: it ignores `tokenFile`, merges KUBECONFIG lists by other
// rules than kubectl's, and its half a megabyte would be loaded by every scan.
import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { cannotRead } from "../../formats/file-error.ts";
import { decodeText } from "../../formats/text.ts";
import { parseYamlDocuments } from "../../formats/yaml.ts";
import type { Connection } from "../connection.ts";
import {
  type ContextEntries,
  defaultContext,
  entriesOf,
  type Kubeconfig,
  kubeconfigFrom,
  kubeconfigOf,
} from "./kubeconfig.ts";
import { RenewingConnection } from "./renewing-connection.ts";
import { obtainUserAccess } from "./user-access.ts";

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface UserKubeconfig {
  contexts: string[];
  currentContext?: string | undefined;
  /** `context`, or else the current one, or else the only one. */
  choose(context?: string): string;
  namespaceOf(context: string): string | undefined;
  /** Reads no file and runs no plugin until the first request. */
  connect(context: string, amend?: (entries: ContextEntries) => ContextEntries): Connection;
  /** The context as a kubeconfig of its own, to be stored. No file that it names is read: the check refuses them. */
  extract(context: string): string;
}

/** Finds the configuration as kubectl does: `file`, or KUBECONFIG, or ~/.kube/config, or the pod's service account. */
export function loadUserKubeconfig(file?: string, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER): UserKubeconfig {
  const listed = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
  const files = file ? [file] : listed.filter((each) => existsSync(each));
  const merged = merge(files.map(readKubeconfig));
  const config = merged.contexts.size > 0 || file ? merged : (inClusterConfig(serviceAccountFolder) ?? merged);
  if (files.length === 0 && config.contexts.size === 0) {
    throw new Error(`no kubeconfig at ${listed.join(" or ")}; set KUBECONFIG or pass --kubeconfig`);
  }
  if (config.contexts.size === 0) throw new Error(`the kubeconfig ${files.join(delimiter)} has no context`);

  return {
    contexts: [...config.contexts.keys()],
    currentContext: config.currentContext,
    choose: (context) => context ?? defaultContext(config),
    namespaceOf: (context) => config.contexts.get(context)?.namespace,
    connect(context, amend = (entries) => entries) {
      const entries = amend(withServerUrl(entriesOf(config, context), context));
      return new RenewingConnection(entries.cluster.server, () => obtainUserAccess(entries));
    },
    extract: (context) => JSON.stringify(kubeconfigOf(entriesOf(config, context))),
  };
}

/** Paths in a kubeconfig are relative to its own folder, so they are resolved before files are merged. */
function readKubeconfig(file: string): Kubeconfig {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw cannotRead(`the kubeconfig ${file}`, error);
  }
  const config = kubeconfigFrom(parseYamlDocuments(decodeText(bytes, file), file)[0]?.value, file);
  const absolute = (path: string): string => resolve(dirname(file), path);
  for (const cluster of config.clusters.values()) {
    cluster["certificate-authority"] &&= absolute(cluster["certificate-authority"]);
  }
  for (const user of config.users.values()) {
    for (const field of ["client-certificate", "client-key", "tokenFile"] as const)
      user[field] &&= absolute(user[field]);
    // A bare command is looked up on PATH.
    if (user.exec && basename(user.exec.command) !== user.exec.command) user.exec.command = absolute(user.exec.command);
  }
  return config;
}

/** The first file to define a name wins, with its whole entry. */
function merge(configs: Kubeconfig[]): Kubeconfig {
  function firstOfEach<Entry>(maps: Map<string, Entry>[]): Map<string, Entry> {
    const merged = new Map<string, Entry>();
    for (const [name, entry] of maps.flatMap((map) => [...map])) if (!merged.has(name)) merged.set(name, entry);
    return merged;
  }
  return {
    clusters: firstOfEach(configs.map(({ clusters }) => clusters)),
    users: firstOfEach(configs.map(({ users }) => users)),
    contexts: firstOfEach(configs.map(({ contexts }) => contexts)),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext,
  };
}

function inClusterConfig(folder: string): Kubeconfig | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE } = process.env;
  const [tokenFile, namespaceFile] = [join(folder, "token"), join(folder, "namespace")];
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const name = "in-cluster";
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespace =
    POD_NAMESPACE || (existsSync(namespaceFile) ? readFileSync(namespaceFile, "utf8").trim() : undefined);
  return {
    clusters: new Map([[name, { server, "certificate-authority": join(folder, "ca.crt") }]]),
    users: new Map([[name, { tokenFile }]]),
    contexts: new Map([[name, { cluster: name, user: name, namespace }]]),
    currentContext: name,
  };
}

function withServerUrl({ cluster, user }: ContextEntries, context: string): ContextEntries {
  const address = cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    throw new Error(`the server of context "${context}" is not an http or https URL`);
  }
  return { cluster: { ...cluster, server: new URL(address).href.replace(/\/+$/, "") }, user };
}
