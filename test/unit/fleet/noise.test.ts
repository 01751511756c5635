import { describe, expect, test } from "vitest";
import { attentionKey, hintFilter, mayMatter, toHints, WRITES_KEPT } from "../../../shared/fleet/noise.ts";
import { HOUR, after as later } from "../../../shared/fleet/time.ts";
import { hintItems, MAX_ITEM_BYTES, workItemSchema } from "../../../shared/fleet/work.ts";
import { NOW, policy } from "./scenery.ts";

const APPLIER = "kustomize-controller";
const target = { group: "apps", type: "deployments", namespace: "shop", name: "web" };
const applied = { manager: APPLIER, operation: "Apply" };
const updatedBy = (manager, subresource = undefined) => ({ manager, operation: "Update", subresource });

test.each([
  ["our own write", { user: "warden", manager: "fieldwarden" }, false],
  ["someone who claims our manager name", { user: "mallory", manager: "fieldwarden" }, true],
  ["an applier that shares our credential", { user: "warden", manager: APPLIER }, true],
  ["a ReplicaSet", { type: "replicasets" }, false],
  ["a custom resource that is named like one", { group: "example.com", type: "replicasets" }, true],
])("the first test: %s", (_name, event, expected) => {
  expect(mayMatter({ user: "someone", manager: "kubectl-edit", ...target, ...event }, "warden")).toBe(expected);
});

describe("the second test", () => {
  const listed = (until = later(NOW, HOUR)) => ({ [attentionKey(target)]: until });

  test.each([
    ["an apply beside controllers", APPLIER, [applied, updatedBy("hpa"), updatedBy("kubectl", "scale")], {}, false],
    ["an apply beside a stale owner", APPLIER, [applied, updatedBy("kubectl-client-side-apply")], {}, true],
    ["an apply beside the applier's own old entry", APPLIER, [applied, updatedBy(APPLIER)], {}, true],
    ["an apply without a body", APPLIER, undefined, {}, false],
    ["the same, before the first check", APPLIER, undefined, { surveyed: false }, true],
    ["the same, on a watched object", APPLIER, undefined, { watched: listed() }, true],
    ["the same, once the watch has ended", APPLIER, undefined, { watched: listed(NOW) }, false],
    ["a controller's write", "operator", undefined, {}, true],
    ["the same, on a muted object", "operator", undefined, { muted: listed() }, false],
    ["a person's edit of a muted object", "kubectl-edit", undefined, { muted: listed() }, true],
  ])("%s", (_name, manager, managedFields, attention, expected) => {
    const keeps = hintFilter(policy(), { surveyed: true, watched: {}, muted: {}, ...attention }, NOW);
    expect(keeps({ target, writes: [{ manager, at: NOW, managedFields }] })).toBe(expected);
  });
});

test("a hint has the last few writes, in order and once each, however they arrived", () => {
  const events = Array.from({ length: 40 }, (_, second) => ({
    target,
    write: { manager: "operator", at: later(NOW, second) },
  }));
  const writes = events.slice(-WRITES_KEPT).map(({ write }) => write);
  expect(toHints([...events.toReversed(), ...events])).toEqual([{ target, writes }]);
});

test("hints of any size fit into valid work items, and none is lost", () => {
  const managedFields = [{ manager: "operator", fieldsV1: { [`f:${"é".repeat(30_000)}`]: {} } }];
  const events = Array.from({ length: 900 }, (_, index) => ({
    target: { ...target, name: `web-${index < 300 ? index % 25 : index}` },
    write: { manager: "operator", at: later(NOW, index), ...(index < 300 && { managedFields }) },
  }));
  const hints = toHints(events);
  const items = hintItems("eu-1", hints, { trace: "t", cause: "audit", queuedAt: NOW });

  expect(items.flatMap((item) => workItemSchema.parse(item).hints)).toEqual(hints);
  expect(Math.max(...items.map((item) => Buffer.byteLength(JSON.stringify(item))))).toBeLessThan(MAX_ITEM_BYTES + 1024);
});
