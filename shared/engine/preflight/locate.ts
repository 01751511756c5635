import type { Located } from "../../appliers/upgrade.ts";
import { ApiError, type KubeApi } from "../../cluster/kube-api.ts";
import type { Resources } from "../../cluster/resources.ts";
import { groupOf, type KubeObject, versionOf } from "../../fields/object.ts";

export async function locate(
  api: Pick<KubeApi, "get" | "catalogue">,
  resources: Resources,
  raw: KubeObject,
  fallback: string,
): Promise<Located> {
  const { apiVersion, kind } = raw;
  const resource = await resources.find({ type: kind, group: groupOf(apiVersion) }, versionOf(apiVersion));
  const manifest = resource ? placed(raw, resource.namespaced, fallback) : raw;
  if (resource?.apiVersion !== apiVersion || resource.kind !== kind) {
    const isDown = (await api.catalogue()).unavailable.includes(apiVersion);
    const error = isDown ? new ApiError(503, `the API ${apiVersion} does not answer`) : undefined;
    return { manifest, error, servedAs: resource?.kind === kind ? resource.apiVersion : undefined };
  }
  const address = { resource, namespace: manifest.metadata.namespace, name: manifest.metadata.name };
  try {
    return { manifest, address, live: await api.get(address) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { manifest, address, error };
  }
}

/** Unlike `asDeclared`, this keeps what a saved manifest has of the server's metadata, since a deployer sends it. */
function placed(manifest: KubeObject, isNamespaced: boolean, fallback: string): KubeObject {
  const { namespace, ...metadata } = manifest.metadata;
  return { ...manifest, metadata: isNamespaced ? { ...metadata, namespace: namespace || fallback } : metadata };
}
