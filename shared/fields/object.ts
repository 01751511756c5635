import { dig, type JsonObject, listAt } from "../basics/json.ts";

export type ManagedFieldsEntry = {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: JsonObject;
};

export type Metadata = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: ManagedFieldsEntry[];
};

/** Raw JSON as the API server sent it, or as a manifest declares it. */
export type KubeObject = JsonObject & { apiVersion: string; kind: string; metadata: Metadata };

export type ObjectRef = { apiVersion: string; kind: string; namespace?: string; name: string };

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return { apiVersion, kind, ...(namespace ? { namespace } : {}), name };
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function versionOf(apiVersion: string): string {
  return apiVersion.slice(apiVersion.indexOf("/") + 1);
}

/** The same for one object in every API version. */
export function identityOf({ apiVersion, kind, namespace = "", name }: ObjectRef): string {
  return `${groupOf(apiVersion)}/${kind}/${namespace}/${name}`;
}

export function describeRef({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** The object that has made this one and keeps it as it wants it, such as a ReplicaSet's Deployment. */
export function controllerOf({ metadata }: KubeObject): { kind: string; name: string } | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

export function isSecret({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return apiVersion === "v1" && kind === "Secret";
}

export const isOwnedBy = (object: KubeObject, { metadata: { uid } }: KubeObject): boolean =>
  listAt(object, "metadata", "ownerReferences").some((owner) => dig(owner, "uid") === uid);
