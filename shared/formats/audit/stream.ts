import { isJsonObject } from "../../basics/json.ts";
import { InputError } from "../input-error.ts";
import { LIMITS } from "../limits.ts";
import { parseYamlDocuments } from "../yaml.ts";
import type { AuditWrite } from "./audit-write.ts";
import type { AuditCollector } from "./collector.ts";
import { RecordSplitter } from "./record-splitter.ts";

/** `gcloud logging read` prints YAML unless told otherwise. */
const START_OF_YAML = /^(?:---|[A-Za-z]+:(?: [^{\n]*)?)\r?$/;
const FIRST_CONTENT_LINE = /^[^#\s].*/m;
const ENOUGH_TO_TELL = 4096;

type Splitter = Pick<RecordSplitter, "write" | "end">;

/** The writes in a log of any length, in any source's format. It holds one chunk and one record at a time. */
export async function* streamAuditWrites(
  chunks: AsyncIterable<string>,
  collector: AuditCollector,
): AsyncGenerator<AuditWrite> {
  let head = "";
  let splitter: Splitter | undefined;
  for await (const chunk of chunks) {
    if (splitter) splitter.write(chunk);
    else head += chunk;
    if (head.length >= ENOUGH_TO_TELL) splitter ??= startSplitting(head, collector);
    yield* collector.writes.splice(0);
  }
  (splitter ?? startSplitting(head, collector)).end();
  yield* collector.writes.splice(0);
}

function startSplitting(head: string, collector: AuditCollector): Splitter {
  const isYaml = START_OF_YAML.test(FIRST_CONTENT_LINE.exec(head)?.[0] ?? "");
  const splitter = isYaml ? yamlSplitter(collector) : new RecordSplitter(collector);
  splitter.write(head);
  return splitter;
}

function yamlSplitter(collector: AuditCollector): Splitter {
  let held = "";
  let isTooLarge = false;
  const finish = (document: string): void => {
    if (isTooLarge) collector.skip("too-large");
    else for (const record of recordsOfYaml(document)) collector.add(record);
    isTooLarge = false;
  };
  return {
    write(chunk) {
      const documents = (held + chunk).split("\n---");
      held = documents.pop() ?? "";
      documents.forEach(finish);
      if (held.length <= LIMITS.auditEventBytes) return;
      isTooLarge = true;
      held = held.slice(-"\n--".length);
    },
    end: () => finish(held),
  };
}

/** A document that cannot be read gives one null, to be counted as malformed. */
function recordsOfYaml(text: string): unknown[] {
  try {
    return parseYamlDocuments(text, "the log").flatMap(({ value }) =>
      isJsonObject(value) && Array.isArray(value.items) ? value.items : value,
    );
  } catch (error) {
    if (error instanceof InputError) return [null];
    throw error;
  }
}
