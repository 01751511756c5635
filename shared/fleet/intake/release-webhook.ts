// A deployer's own notification that a release has changed. Only the name is taken from it: the cluster has the rest.
import * as z from "zod";
import { NOTIFYING_KINDS } from "../../appliers/release-signals.ts";
import { groupOf } from "../../fields/object.ts";
import { validated } from "../../formats/input-error.ts";
import { parseUntrustedJson } from "../../formats/json-text.ts";
import type { Cluster } from "../model/cluster.ts";
import { hintItems } from "../model/work.ts";
import type { Fleet } from "../ports.ts";

const SOURCE = "the deployer's notification";

const noticeSchema = z.lazy(() =>
  z.object({
    involvedObject: z.object({
      apiVersion: z.string(),
      kind: z.string(),
      namespace: z.string().max(63).optional(),
      name: z.string().min(1).max(253),
    }),
  }),
);

/** One about another kind, such as a source repository, is accepted and dropped, so that its sender does not retry. */
export async function takeInRelease(
  fleet: Fleet,
  cluster: Cluster,
  body: string,
  trace: string,
): Promise<{ kept: number }> {
  const { apiVersion, kind, namespace, name } = validated(
    noticeSchema,
    parseUntrustedJson(body, SOURCE),
    SOURCE,
  ).involvedObject;
  const known = NOTIFYING_KINDS.find((each) => each.kind === kind && each.group === groupOf(apiVersion));
  fleet.count("EventsReceived");
  if (!known) return { kept: 0 };
  const hint = { target: { group: known.group, type: known.type, namespace, name }, writes: [] };
  await fleet.work.send(hintItems(cluster.name, [hint], { trace, trigger: "notification", queuedAt: fleet.now() }));
  fleet.count("EventsKept");
  fleet.log("info", "release changed", { kind, namespace, name });
  return { kept: 1 };
}
