import { expect, test } from "vitest";
import { areAlike, changeOf } from "../../../shared/fleet/model/change.ts";

function change({ cluster = "eu-1", release = "shop", name = "web", variable = "LEDGER", after, ...rest } = {}) {
  const path = `.spec.template.spec.containers[name="${release}"].env[name="${variable}"]`;
  const object = { apiVersion: "apps/v1", kind: "Deployment", namespace: `ns-${cluster}`, name };
  const repair = { rule: "orphaned-field", object, paths: [path], changes: [{ path, before: "1", after }], ...rest };
  return changeOf({ cluster, module: release, isPublished: false }, repair);
}

test.each([
  ["on another cluster", { cluster: "us-2" }],
  ["in a release that is named after its cluster", { release: "shop-eu-1", name: "shop-eu-1-web" }],
  ["on an object whose name has a digest", { name: "web-5f6d8c9b" }],
  ["under another rule", { rule: "upgrade-blocker" }],
])("a change is the same %s", (_where, differences) => {
  expect(change(differences).id).toBe(change().id);
});

test.each([
  ["of another field", { variable: "TRACE" }, false],
  ["of another object", { name: "worker" }, true],
  ["in another release", { release: "mail" }, true],
  ["that sets a value", { after: "2" }, true],
  ["with a risk", { risks: [{ code: "in-use", message: "" }] }, true],
])("a change %s is another, and alike only if the field is the same", (_what, differences, isAlike) => {
  expect([change(differences).id === change().id, areAlike(change(differences), change())]).toEqual([false, isAlike]);
});

test("a change of owners is staged only if it cannot be undone or has a risk, and is then another change", () => {
  const changes = [{}, { irreversible: true }, { risks: [{ code: "in-use" }] }].map((each) =>
    change({ changes: [], ...each }),
  );
  expect(changes.map(({ isStaged }) => isStaged)).toEqual([false, true, true]);
  expect(new Set(changes.map(({ id }) => id)).size).toBe(3);
});
