// A cluster that answers from a recording. Reads come from a snapshot of one namespace. A dry run gets the answer that
// a real API server gave to that very request, so nothing here merges, defaults or validates.
import { createHash } from "node:crypto";
import { stringifyJson } from "../../shared/basics/json.ts";
import { ApiError } from "../../shared/cluster/kube-api.ts";
import type { KubeClient } from "../../shared/kube/client.ts";
import { matches } from "../sim/world/api-server.ts";

export const HOW_TO_RECORD = "run npm run record:rules";

/** With `server`, dry runs are sent there, and their answers are added to `recording`. */
export function recordedApi(recording, resources, server?: KubeClient): Partial<KubeClient> {
  const objectsOf = ({ apiVersion, kind }, namespace) =>
    structuredClone(
      recording.objects.filter(
        (object) =>
          object.apiVersion === apiVersion &&
          object.kind === kind &&
          (!namespace || object.metadata.namespace === namespace),
      ),
    );

  async function dryRun(verb, { resource, name }, body, onWarning, send) {
    const digest = createHash("sha256")
      .update(stringifyJson([resource.apiVersion, body]))
      .digest("hex");
    const key = `${verb} ${resource.kind}/${name} ${digest.slice(0, 12)}`;
    if (server) recording.answers[key] ??= await answerTo(send);
    if (!recording.answers[key])
      throw new Error(`the engine sends a new request (${key}); if it should, ${HOW_TO_RECORD}`);
    const { object, warnings = [], error } = structuredClone(recording.answers[key]);
    if (error) throw new ApiError(error.status, error.message, error);
    for (const warning of warnings) onWarning?.(warning);
    return object;
  }

  return {
    catalogue: async () => ({ resources, unavailable: [] }),
    get: async ({ resource, namespace, name }) =>
      objectsOf(resource, namespace).find(({ metadata }) => metadata.name === name),
    async list(resource, { namespace, labelSelector = "", metadataOnly }) {
      const items = objectsOf(resource, namespace).filter(({ metadata }) =>
        matches(metadata.labels ?? {}, labelSelector),
      );
      return {
        items: metadataOnly ? items.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })) : items,
      };
    },
    patch(address, patch, options) {
      if (!options.dryRun) throw new Error("a recording cannot be written to");
      return dryRun("patch", address, patch, options.onWarning, (onWarning) =>
        server.patch(address, patch, { ...options, onWarning }),
      );
    },
    dryRun: (address, request, query) =>
      dryRun(request.method, address, [request, query], undefined, () => server.dryRun(address, request, query)),
    dryRunApply: (address, object, manager) =>
      dryRun("apply", address, [object, manager], undefined, () => server.dryRunApply(address, object, manager)),
    dryRunCreate: (address, object, heard) =>
      dryRun("create", address, object, heard, (onWarning) => server.dryRunCreate(address, object, onWarning)),
  };
}

async function answerTo(send) {
  const warnings = [];
  try {
    return { object: await send((text) => warnings.push(text)), warnings };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const { status, message, causes, missingRoute } = error;
    return { error: { status, message, causes, missingRoute } };
  }
}
