import * as z from "zod";
import { dig, type Json } from "../../ownership/json.ts";
import { inflated } from "../gzip.ts";
import { validated } from "../input-error.ts";
import { parseUntrustedJson } from "../json-text.ts";
import { LIMITS } from "../limits.ts";
import type { AuditBatch, AuditFilter } from "./audit-write.ts";
import { AuditCollector } from "./collector.ts";

const SOURCE = "the CloudWatch Logs payload";
const EKS_LOG_GROUP = /^\/aws\/eks\/([\w-]+)\/cluster$/;
const AUDIT_STREAM_PREFIX = "kube-apiserver-audit-";

const payloadSchema = z.object({
  messageType: z.string(),
  owner: z.string(),
  logGroup: z.string(),
  logStream: z.string(),
  logEvents: z.custom<Json[]>(Array.isArray, "expected a list"),
});

export interface CloudWatchBatch extends AuditBatch {
  /** AWS fills in these, so unlike an event's content they identify the cluster. */
  account: string;
  logGroup: string;
  eksCluster?: string;
}

/** Reads `awslogs.data` of a subscription's event. */
export function parseCloudWatchLogs(data: string, keep?: AuditFilter): CloudWatchBatch {
  const bytes = inflated(Buffer.from(data, "base64"), LIMITS.auditBatchBytes, SOURCE);
  const payload = validated(payloadSchema, parseUntrustedJson(new TextDecoder().decode(bytes), SOURCE), SOURCE);
  const collector = new AuditCollector(keep, LIMITS.auditBatchEvents);
  // The control plane's other logs share the group.
  if (payload.messageType === "DATA_MESSAGE" && payload.logStream.startsWith(AUDIT_STREAM_PREFIX)) {
    for (const entry of payload.logEvents) collector.add({ message: dig(entry, "message") });
  }
  const eksCluster = EKS_LOG_GROUP.exec(payload.logGroup)?.[1];
  const { writes, counts } = collector;
  return { writes, counts, account: payload.owner, logGroup: payload.logGroup, ...(eksCluster && { eksCluster }) };
}
