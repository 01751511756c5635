import { describe, expect, test } from "vitest";
import { eventFilter } from "../../../shared/fleet/model/event-filter.ts";
import { objectKey } from "../../../shared/fleet/model/event-filter-state.ts";
import { toHints, WRITES_KEPT } from "../../../shared/fleet/model/hints.ts";
import { HOUR, after as later } from "../../../shared/fleet/model/time.ts";
import { hintItems, MAX_ITEM_BYTES } from "../../../shared/fleet/model/work.ts";
import { workItemSchema } from "../../../shared/fleet/model/work-schema.ts";
import { NOW, policy } from "./scenery.ts";

const APPLIER = "kustomize-controller";
const target = { group: "apps", type: "deployments", namespace: "shop", name: "web" };
const applied = { manager: APPLIER, operation: "Apply" };
const updatedBy = (manager, subresource = undefined) => ({ manager, operation: "Update", subresource });

function filter(changes = {}) {
  const learnt = { surveyed: true, watched: {}, muted: {}, ...changes };
  const keeps = eventFilter({ policy: policy(), ownUser: "warden", learnt }, NOW);
  return (event) => keeps({ user: "someone", ...target, ...event });
}

test.each([
  ["our own write", { user: "warden", manager: "fieldwarden" }, false],
  ["someone who claims our manager name", { user: "mallory", manager: "fieldwarden" }, true],
  [
    "an applier that shares our credential",
    { user: "warden", manager: APPLIER, owners: [updatedBy("kubectl-create")] },
    true,
  ],
  ["a ReplicaSet", { type: "replicasets" }, false],
  ["a custom resource that is named like one", { group: "example.com", type: "replicasets" }, true],
])("by user and type: %s", (_name, event, expected) => {
  expect(filter()({ manager: "kubectl-edit", ...event })).toBe(expected);
});

describe("by writer", () => {
  const listed = (until = later(NOW, HOUR)) => ({ [objectKey(target)]: until });

  test.each([
    ["an apply beside controllers", APPLIER, [applied, updatedBy("hpa"), updatedBy("kubectl", "scale")], {}, false],
    ["an apply beside a stale owner", APPLIER, [applied, updatedBy("kubectl-client-side-apply")], {}, true],
    ["an apply beside the applier's own old entry", APPLIER, [applied, updatedBy(APPLIER)], {}, true],
    ["an apply beside the unknown past", APPLIER, [applied, updatedBy("before-first-apply")], {}, true],
    ["an apply whose owners are nonsense", APPLIER, [{ manager: 7 }, { manager: { a: null } }, {}], {}, false],
    ["an apply without a body", APPLIER, undefined, {}, false],
    ["the same, before the first check", APPLIER, undefined, { surveyed: false }, true],
    ["the same, on a watched object", APPLIER, undefined, { watched: listed() }, true],
    ["the same, once the watch has ended", APPLIER, undefined, { watched: listed(NOW) }, false],
    ["a controller's write", "operator", undefined, {}, true],
    ["the same, on a muted object", "operator", undefined, { muted: listed() }, false],
    ["a person's edit of a muted object", "kubectl-edit", undefined, { muted: listed() }, true],
  ])("%s", (_name, manager, managedFields, learnt, expected) => {
    expect(filter(learnt)({ manager, owners: managedFields })).toBe(expected);
  });

  test("the applier's answer to another writer is kept, on that object alone", () => {
    const keeps = filter();
    const reapply = { manager: APPLIER, owners: [applied] };
    const batch = [reapply, { manager: "operator" }, reapply, { ...reapply, name: "other" }];
    expect(batch.map(keeps)).toEqual([false, true, true, false]);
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
  const items = hintItems("eu-1", hints, { trace: "t", trigger: "audit", queuedAt: NOW });

  expect(items.flatMap((item) => workItemSchema.parse(item).hints)).toEqual(hints);
  expect(Math.max(...items.map((item) => Buffer.byteLength(JSON.stringify(item))))).toBeLessThan(MAX_ITEM_BYTES + 1024);
});
