import * as z from "zod";
import { InputError, validated } from "../../formats/input-error.ts";

/** Go reads null, and an empty string, as a field that is not set. */
const text = z
  .union([z.string(), z.number().transform(String)], "expected a string")
  .nullish()
  .transform((value) => value || undefined)
  .optional();
const texts = z.array(z.string()).nullish();

const clusterSchema = z.looseObject({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.boolean().nullish(),
  "tls-server-name": text,
  "proxy-url": text,
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).nullish(),
});

const execSchema = z.object({
  apiVersion: text,
  command: z.string().min(1),
  args: texts,
  env: z.array(z.object({ name: z.string(), value: text })).nullish(),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: z.boolean().nullish(),
});

const userSchema = z.looseObject({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  exec: execSchema.nullish(),
  "auth-provider": z.object({ name: text, config: z.record(z.string(), z.unknown()).nullish() }).nullish(),
  as: text,
  "as-uid": text,
  "as-groups": texts,
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
});

const contextSchema = z.object({ cluster: text, user: text, namespace: text });

const kubeconfigSchema = z.object({
  kind: z.literal("Config", "expected Config: this is not a kubeconfig").nullish(),
  clusters: z.array(z.object({ name: text, cluster: clusterSchema.nullish() })).nullish(),
  users: z.array(z.object({ name: text, user: userSchema.nullish() })).nullish(),
  contexts: z.array(z.object({ name: text, context: contextSchema.nullish() })).nullish(),
  "current-context": text,
});

export type ClusterEntry = z.output<typeof clusterSchema>;
export type UserEntry = z.output<typeof userSchema>;
export type ExecEntry = z.output<typeof execSchema>;

export interface Kubeconfig {
  clusters: Map<string, ClusterEntry>;
  users: Map<string, UserEntry>;
  contexts: Map<string, z.output<typeof contextSchema>>;
  currentContext: string | undefined;
}

/** What one context refers to. */
export interface ContextEntries {
  cluster: ClusterEntry & { server: string };
  user: UserEntry;
}

/** Only validates: it opens no file and runs no program. */
export function kubeconfigFrom(document: unknown, source: string): Kubeconfig {
  const config = validated(kubeconfigSchema, document ?? {}, source);
  return {
    clusters: new Map(config.clusters?.map(({ name = "", cluster }) => [name, cluster ?? {}])),
    users: new Map(config.users?.map(({ name = "", user }) => [name, user ?? {}])),
    contexts: new Map(config.contexts?.map(({ name = "", context }) => [name, context ?? {}])),
    currentContext: config["current-context"],
  };
}

export function defaultContext({ currentContext, contexts }: Kubeconfig): string {
  const [only, ...others] = contexts.keys();
  const name = currentContext ?? (others.length === 0 ? only : undefined);
  if (name !== undefined) return name;
  throw new InputError(
    "malformed",
    `the kubeconfig has ${contexts.size} contexts and no current-context: pass --context`,
  );
}

export function entriesOf({ clusters, users, contexts }: Kubeconfig, name: string): ContextEntries {
  const fault = (problem: string): InputError => new InputError("malformed", problem);
  const context = contexts.get(name);
  if (!context) throw fault(`the kubeconfig has no context "${name}"`);
  const cluster = clusters.get(context.cluster ?? "");
  if (!cluster) throw fault(`context "${name}" names cluster "${context.cluster ?? ""}", which is not defined`);
  if (!cluster.server) throw fault(`cluster "${context.cluster}" has no server`);
  const user = context.user === undefined ? {} : users.get(context.user);
  if (!user) throw fault(`context "${name}" names user "${context.user}", who is not defined`);
  return { cluster: { ...cluster, server: cluster.server }, user };
}

/** A kubeconfig of one context. */
export function kubeconfigOf({ cluster, user }: ContextEntries): object {
  const name = "default";
  return {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
}

/** The PEM text in a `…-data` field. */
export function pemOf(data: string | undefined): string | undefined {
  return data && Buffer.from(data, "base64").toString();
}
