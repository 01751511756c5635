// Batches made from the events that a real API server logged.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { dig, type JsonObject } from "../../../shared/basics/json.ts";
import type { Actors } from "../../actors.ts";
import { eventually } from "../../processes.ts";
import { NAMESPACE, versionTwo } from "./sample-module.ts";

export interface SampleEvents {
  /** The applier's re-apply of a clean Deployment: noise. */
  reapply: JsonObject;
  /** A person's edit, which deserves a look. */
  edit: JsonObject;
}

const SAMPLE = "audit-sample";

/** With bodies, as the server's default policy here logs them. */
export async function sampleEvents(actors: Actors): Promise<SampleEvents> {
  await actors.apply(versionTwo(SAMPLE));
  await actors.apply(versionTwo(SAMPLE));
  await actors.patch(versionTwo(SAMPLE), { metadata: { labels: { team: "web" } } }, "kubectl-label");
  const events = await eventually(() => {
    const lines = readFileSync(actors.access.auditLog, "utf8").replaceAll(actors.namespace, NAMESPACE).split("\n");
    const [, reapply, edit] = lines.filter((line) => line.includes(SAMPLE)).map((line): JsonObject => JSON.parse(line));
    if (!reapply || !edit) throw new Error("the audit log lacks the sample's writes");
    return { reapply, edit };
  });
  await actors.delete(versionTwo(SAMPLE));
  return events;
}

export function withoutBodies({
  requestObject: _request,
  responseObject: _response,
  ...event
}: JsonObject): JsonObject {
  return { ...event, level: "Metadata" };
}

/** The same write, made now to the Deployment `name`. */
export function eventAbout(name: string, sample: JsonObject): JsonObject {
  const at = new Date().toISOString();
  const event: JsonObject = JSON.parse(JSON.stringify(sample).replaceAll(SAMPLE, name));
  return { ...event, auditID: randomUUID(), requestReceivedTimestamp: at, stageTimestamp: at };
}

export function eventList(items: JsonObject[]): string {
  return JSON.stringify({ kind: "EventList", apiVersion: "audit.k8s.io/v1", metadata: {}, items });
}

/** When the server finished each of fieldwarden's real writes, by object name. */
export function repairTimes(auditLog: string): Map<string, number> {
  const lines = readFileSync(auditLog, "utf8").split("\n").slice(0, -1);
  const writes = lines
    .filter((line) => line.includes('fieldManager=fieldwarden"') && !line.includes("dryRun="))
    .map((line): JsonObject => JSON.parse(line));
  return new Map(
    writes.map((write) => [String(dig(write, "objectRef", "name")), Date.parse(String(write.stageTimestamp))]),
  );
}
