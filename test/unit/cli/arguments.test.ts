import { expect, test } from "vitest";
import { spreadValues } from "../../../cli/direct/commands.ts";
import { parseTarget } from "../../../cli/direct/inputs.ts";
import { printable } from "../../../cli/terminal/style.ts";

test("a flag takes several names, but never an object", () => {
  expect(spreadValues("fix --applier a.io/x b deploy/web --stale c -y".split(" ")).join(" ")).toBe(
    "fix --applier a.io/x --applier b deploy/web --stale c -y",
  );
});

test.each([
  ["deploy/web", { type: "deploy", name: "web" }],
  ["Deployment.apps/web", { type: "Deployment", group: "apps", name: "web" }],
  ["gadgets.v1beta1.shop.test/a.b", { type: "gadgets", group: "shop.test", name: "a.b" }],
  ["backups.velero.io/a", { type: "backups", group: "velero.io", name: "a" }],
  ["clusterrole/system:viewer", { type: "clusterrole", name: "system:viewer" }],
])("%s names an object", (text, target) => {
  expect(parseTarget(text)).toEqual(target);
});

test("text from a cluster cannot drive the terminal", () => {
  expect(printable("a\u001b[2J\nb\u202e")).toBe("a\\u001b[2J\\u000ab\\u202e");
});
