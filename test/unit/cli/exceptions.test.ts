import { expect, test } from "vitest";
import { exceptionFor, isOpen, withException } from "../../../shared/ownership/policy/policy-exceptions.ts";
import { policySchema } from "../../../shared/ownership/policy/policy-schema.ts";

const finding = {
  rule: "manual-edit",
  outcome: "reported",
  reason: "held",
  risks: [{ code: "in-use", message: "It is in use." }],
  release: { deployer: "helm", namespace: "flux-system", name: "shop" },
  object: { apiVersion: "apps/v1", kind: "Deployment", namespace: "team-a", name: "web" },
};
const policyWith = (exception) => policySchema.parse({ exceptions: [{ ...exception, reason: "OPS-12" }] });

test.each([
  [{ rule: "manual-edit" }, true],
  [{ rule: "stale-owner" }, false],
  [{ release: "shop" }, true],
  [{ release: "flux-system/sh*" }, true],
  [{ release: "team-a/shop" }, false],
  [{ namespace: "team-*" }, true],
  [{ namespace: "team" }, false],
  [{ object: "deployment/web" }, true],
  [{ object: "Deployment.apps/*" }, true],
  [{ object: "Deployment.example.com/web" }, false],
  [{ object: "Deployment/web", namespace: "team-b" }, false],
])("the exception %j covers the finding: %s", (exception, expected) => {
  expect(exceptionFor(policyWith(exception), finding)).toBe(expected ? "OPS-12" : undefined);
});

test("a wildcard does not cover what has no release or no namespace", () => {
  const loose = { rule: "manual-edit", object: { apiVersion: "v1", kind: "Namespace", name: "a" } };
  for (const key of ["release", "namespace"]) expect(exceptionFor(policyWith({ [key]: "*" }), loose)).toBeUndefined();
});

test("an excepted finding keeps its reason, and cannot be accepted", () => {
  const excepted = withException(finding, exceptionFor(policyWith({ release: "shop" }), finding));
  expect(excepted).toMatchObject({ outcome: "reported", reason: "excepted", exception: "OPS-12" });
  expect([excepted.risks, isOpen(excepted), isOpen(finding)]).toEqual([undefined, false, true]);
});

test.each([
  [{ rule: "manual-edit" }, "say why"],
  [{ rule: "manual-edit", reason: " " }, "say why"],
  [{ reason: "all of it" }, "name a rule"],
  [{ object: "web", reason: "a" }, "KIND/NAME"],
])("%j is refused", (exception, words) => {
  expect(policySchema.safeParse({ exceptions: [exception] }).error.message).toContain(words);
});
