import { remember } from "../basics/collections.ts";
import type { Json } from "../basics/json.ts";
import type { DryRunApi } from "../cluster/dry-run-api.ts";
import { ApiError } from "../cluster/kube-api.ts";
import type { KubeObject } from "../fields/object.ts";
import type { WriteRequest } from "../fields/patches/write-request.ts";
import { type KubeClient, yamlSafeJson } from "./client.ts";
import { apiPathOf } from "./discovery.ts";

const ROUTES: Record<WriteRequest["method"], { method: string; contentType: string }> = {
  create: { method: "POST", contentType: "application/json" },
  replace: { method: "PUT", contentType: "application/json" },
  apply: { method: "PATCH", contentType: "application/apply-patch+yaml" },
  "strategic-merge-patch": { method: "PATCH", contentType: "application/strategic-merge-patch+json" },
  "merge-patch": { method: "PATCH", contentType: "application/merge-patch+json" },
};

/** Make one for each preflight: it keeps the OpenAPI documents that it has read, which are large. */
export function dryRunsOn(client: KubeClient): DryRunApi {
  const documents = new Map<string, Promise<Json | undefined>>();
  return {
    async dryRun(address, { method, body, manager, force, strict }) {
      const query = {
        fieldManager: manager,
        fieldValidation: strict ? "Strict" : "Ignore",
        force: force ? "true" : undefined,
      };
      return (await client.dryRun(address, { ...ROUTES[method], body: yamlSafeJson(body) }, query)) as KubeObject;
    },
    openApi: (apiVersion) => remember(documents, apiVersion, () => readOpenApi(client, apiVersion)),
  };
}

async function readOpenApi(client: KubeClient, apiVersion: string): Promise<Json | undefined> {
  try {
    return await client.send("GET", `/openapi/v3${apiPathOf(apiVersion)}`);
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}
