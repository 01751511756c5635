import { inflated } from "../gzip.ts";
import { InputError, tooLarge } from "../input-error.ts";
import { LIMITS } from "../limits.ts";
import type { AuditBatch, AuditFilter } from "./audit-write.ts";
import { AuditCollector } from "./collector.ts";

const SOURCE = "the audit batch";

/** Reads what any source posts to the webhook, plain or gzip. It throws only if the body as a whole is unusable. */
export function parseAuditBody(body: Uint8Array | string, keep?: AuditFilter): AuditBatch {
  if (body.length > LIMITS.auditBatchBytes) throw tooLarge(SOURCE, LIMITS.auditBatchBytes);
  const text =
    typeof body === "string" ? body : new TextDecoder().decode(inflated(body, LIMITS.auditBatchBytes, SOURCE));
  const collector = new AuditCollector(keep, LIMITS.auditBatchEvents);
  collector.read(text);

  const { writes, counts, hasSeenList, hasSeenTooLarge } = collector;
  if (counts.events === counts.malformed) {
    if (hasSeenTooLarge) throw new InputError("too-large", `${SOURCE} holds only events that are too large or deep`);
    if (!hasSeenList) throw new InputError("malformed", `${SOURCE} is not audit events in a known format`);
  }
  return { writes, counts };
}
