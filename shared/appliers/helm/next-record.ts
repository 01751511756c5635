// Helm stores the record of a revision before it writes any object, and that can fail too.

import { dig, stringifyJson } from "../../basics/json.ts";
import type { KindLists } from "../../cluster/kind-lists.ts";
import { ApiError } from "../../cluster/kube-api.ts";
import { type KubeObject, refOf } from "../../fields/object.ts";
import { createRequest } from "../requests/requests.ts";
import type { Question, Upgrade } from "../upgrade.ts";
import type { LiveRelease } from "./history.ts";
import { HELM_MANAGER } from "./marks.ts";
import { encodeRecord, MAX_STORED_BYTES, REVISIONS_KEPT } from "./record.ts";
import { addressOfRecord } from "./records.ts";

const TOO_LARGE = "Helm's record of the coming version";
const SHRINK_IT = "Move large files, such as dashboards or definitions, out of the chart.";

export async function checkNextRecord(
  { dryRuns, options, release }: Question,
  lists: KindLists,
  stored: LiveRelease | undefined,
  coming: KubeObject[],
): Promise<Pick<Upgrade, "record" | "obstacles" | "unchecked">> {
  const { kind = "Secret", namespace = release.namespace ?? "", revision = 0 } = stored?.newest.head ?? {};
  const name = `sh.helm.release.v1.${release.name}.v${revision + 1}`;
  const record: KubeObject = { apiVersion: "v1", kind, metadata: { namespace, name } };
  const fails = (message: string): Pick<Upgrade, "obstacles"> => ({
    obstacles: [{ rule: "stuck-release", object: refOf(record), message }],
  });

  // The record has the rendered objects and the chart's files, of which only the first are known here.
  const packed = (objects: KubeObject[]): number =>
    encodeRecord({ ...record, kind: "ConfigMap" }, { manifest: stringifyJson(objects) }).length;
  const size = packed(coming);
  if (size > MAX_STORED_BYTES) return fails(`${TOO_LARGE} is over the 1 MiB that the server stores. ${SHRINK_IT}`);
  const mayOutgrow = 2 * size > MAX_STORED_BYTES && size > 1.1 * packed(stored?.newest.objects ?? []);
  const doubt = `${TOO_LARGE} may be over the 1 MiB that the server stores, with the chart's own files. ${SHRINK_IT}`;
  const unchecked = mayOutgrow ? [{ message: doubt }] : [];

  // Helm makes room by deleting its oldest record first.
  const { historyMax = REVISIONS_KEPT } = options ?? {};
  const kept = stored ? stored.history.earlier.length + 1 : 0;
  if (historyMax > 0 && kept >= Math.max(historyMax, 2)) return { unchecked };
  try {
    await dryRuns.dryRun(addressOfRecord({ kind, namespace, name }), createRequest(HELM_MANAGER, record));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 404 && !stored) {
      const isCreated = options?.createsNamespace ?? !options;
      return isCreated
        ? { unchecked }
        : fails(`Namespace ${namespace} does not exist. Create it, or pass --create-namespace.`);
    }
    if (error.message.includes("exceeded quota"))
      return fails(`Helm cannot store the next revision: ${error.message}. Raise the quota, or lower --history-max.`);
    // Without Helm's own command we may be another user than Helm, as a fleet is, and our rights say nothing of its.
    const isNotOurs = !options && error.message.includes("cannot create resource");
    if (isNotOurs && (await isUnlimited(lists, record))) return { record, unchecked };
    // A release that was uninstalled may have kept its history, and then goes on with a later number.
    if (error.status !== 409)
      unchecked.push({ message: `Whether Helm can store the next revision could not be tried: ${error.message}.` });
  }
  return { record, unchecked };
}

/** Whether it is known that no quota counts objects of the record's kind. */
async function isUnlimited(lists: KindLists, { kind, metadata: { namespace } }: KubeObject): Promise<boolean> {
  const { objects, problem } = await lists.get({ group: "", kind: "ResourceQuota", namespace });
  const plural = `${kind.toLowerCase()}s`;
  const limits = objects.flatMap((quota) => [plural, `count/${plural}`].map((key) => dig(quota, "spec", "hard", key)));
  return !problem && limits.every((limit) => limit === undefined);
}
