// Plays histories twice, with and without `fix --yes`. A seed that `npm run bench -- twins` finds harmed is pasted here.
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { historyOf } from "../../dev/twins/generate.ts";
import type { History } from "../../dev/twins/history.ts";
import { Product } from "../../dev/twins/product.ts";
import { runTrial } from "../../dev/twins/trial.ts";
import { tryWaysOut } from "../../dev/ways-out/trial.ts";

const HISTORIES: Record<string, History> = {
  "a failed revision's emptyDir does not replace a claim": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "kubectl", version: { data: "claim" } },
      { do: "deploy", by: "helm4", version: { data: "claim" }, flags: ["--take-ownership"] },
      { do: "deploy", by: "helm4", version: { data: "emptyDir" } },
    ],
    repair: {},
    next: { do: "deploy", by: "helm4", version: { data: "emptyDir" } },
  },
  "an autoscaler's replicas outlast a version that drops them": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "create", version: { replicas: "b" } },
      { do: "deploy", by: "applier", version: { replicas: "b" } },
      { do: "add", neighbour: "autoscaler" },
    ],
    repair: {},
    next: { do: "deploy", by: "applier", version: {} },
  },
  "an adoption does not hide an edit that the chart would overwrite": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "kubectl", version: { metrics: "b" } },
      { do: "edit", by: "kubectl-patch", set: { metrics: "hotfix" } },
    ],
    repair: { upgradeTo: { do: "deploy", by: "helm3", version: { metrics: "b" } } },
    next: { do: "deploy", by: "helm3", version: { metrics: "b" } },
  },
  "files that the applier has never applied do not make it whole": {
    kinds: ["ConfigMap"],
    past: [
      { do: "deploy", by: "kubectl", version: { legacy: "b" } },
      { do: "apply-part", by: "kustomize-controller", set: { legacy: "b" } },
    ],
    repair: { manifests: true, upgradeTo: { do: "deploy", by: "kubectl", version: {} } },
    next: { do: "deploy", by: "kubectl", version: {} },
  },
  "an upgrade that would go through is not made to fail": {
    kinds: ["Service"],
    past: [
      { do: "deploy", by: "create", version: { balancer: "public" } },
      { do: "deploy", by: "applier", version: { balancer: "public" } },
      { do: "edit", by: "some-operator", set: { balancer: "hotfix" } },
    ],
    repair: { upgradeTo: { do: "deploy", by: "applier", version: {} } },
    next: { do: "deploy", by: "applier", version: {} },
  },
  "an upgrade is not made to lose what its pods need to be admitted": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "create", version: { hardened: "yes" } },
      { do: "add", neighbour: "pod-security" },
      { do: "deploy", by: "applier", version: { hardened: "yes" } },
    ],
    repair: { upgradeTo: { do: "deploy", by: "applier", version: {} } },
    next: { do: "deploy", by: "applier", version: {} },
  },
  "an upgrade is not made to lose a key that a pod reads": {
    kinds: ["ConfigMap"],
    past: [
      { do: "deploy", by: "create", version: { legacy: "b" } },
      { do: "add", neighbour: "reader" },
      { do: "deploy", by: "applier", version: { legacy: "b" } },
    ],
    repair: { upgradeTo: { do: "deploy", by: "applier", version: {} } },
    next: { do: "deploy", by: "applier", version: {} },
  },
  "what the server fills in for an orphan stops no later version": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "create", version: { strategy: "recreate" } },
      { do: "deploy", by: "applier", version: {} },
    ],
    repair: { manifests: true },
    next: { do: "deploy", by: "applier", version: { strategy: "recreate" } },
  },
  "another tool keeps a value that it has applied as it was": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "helm4", version: { args: "a" } },
      { do: "apply-part", by: "kustomize-controller", set: { args: "a" } },
    ],
    repair: {},
    next: { do: "deploy", by: "helm4", version: {} },
  },
  "an edit that is given up for a failed revision is reported while it stays": {
    kinds: ["Deployment"],
    past: [
      { do: "deploy", by: "helm4", version: { image: "a" } },
      { do: "edit", by: "kubectl-edit", set: { image: "hotfix" } },
      { do: "deploy", by: "helm4", version: { image: "b" } },
    ],
    repair: { revertEdits: true },
    next: { do: "deploy", by: "helm4", version: { image: "b" } },
  },
  "a selector that was edited by hand is still reported": {
    kinds: ["Service"],
    past: [
      { do: "deploy", by: "helm4", version: { selector: "a" } },
      { do: "edit", by: "kubectl-client-side-apply", set: { selector: "hotfix" } },
    ],
    repair: {},
    next: { do: "deploy", by: "helm4", version: { selector: "a" } },
  },
};

describe.concurrent.runIf(process.env.PREVIOUS_MAJORS_BIN)("twins", () => {
  let product: Product;
  beforeAll(async () => {
    product = await Product.start(inject("controlPlane"));
  });
  afterAll(() => product.stop());

  test.each(Object.entries(HISTORIES))("%s", async (_, history) => {
    expect(await runTrial(product, history)).toMatchObject({ harms: [], errors: [] });
  });

  test.each([19, 21])("seed %i is repaired, and comes to no harm", async (seed) => {
    expect(await runTrial(product, historyOf(seed))).toMatchObject({ wrote: true, harms: [] });
  });

  test.each([
    [2, "manual-edit"],
    [16, "helm-adoption"],
    [24, "manual-edit"],
  ])("seed %i: each printed command ends its finding, such as a %s, and changes nothing else", async (seed, rule) => {
    expect(await tryWaysOut(product, historyOf(seed))).toEqual({ rules: expect.arrayContaining([rule]), mistakes: [] });
  });
});
