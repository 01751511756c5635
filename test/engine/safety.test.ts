// The five conditions of a safe write, and the undo. twins.test.ts has the histories that need a deployer's next step.
import { describe, expect } from "vitest";
import { application, configure, defineDeployers } from "../../dev/gitops/resources.ts";
import { eventually } from "../../dev/processes.ts";
import { undoEntry } from "../../shared/engine/undo.ts";
import { HELMS, install } from "../support/helm.ts";
import {
  configMap,
  gadget,
  gadgetDefinition,
  mainOf,
  names,
  OPEN,
  plain,
  podOf,
  service,
  toMain,
  variable,
  withoutTls,
  withTls,
  workload,
} from "../support/objects.ts";
import { test } from "../support/scene.ts";

const unaided = (more = {}, policy = {}) => ({ ...more, policy: { appliers: [], ...policy } });
const clientSide = HELMS["Helm 3"] ? { helm: HELMS["Helm 3"] } : { flags: ["--server-side=false"] };
const withEnv = (...env) => workload({ container: { env: env.map((name) => variable(name)) } });
const envOf = async (scene) => names(mainOf(await scene.get(workload())).env);
const namespace = (scene, metadata) => plain("Namespace", {}, { name: `${scene.namespace}-jobs`, ...metadata });
const messagesOf = ({ findings }) => findings.flatMap(({ risks = [] }) => risks.map(({ message }) => message)).join();

describe.concurrent("1. declared", () => {
  test("one key in common with the installer does not show that the applier has the whole object", async ({
    scene,
  }) => {
    await scene.create(configMap({ region: "eu", roles: "nodes" }), "kubectl-client-side-apply");
    await scene.apply(configMap({ region: "eu" }), { manager: "kustomize-controller" });
    expect((await scene.fix(unaided())).risks).toContain("partial-applier");
    expect((await scene.get(configMap())).data.roles).toBe("nodes");
    await scene.fix(unaided({ acceptAll: true }));
    expect((await scene.get(configMap())).data).toEqual({ region: "eu" });
  });
});

describe.concurrent("2. not precious", () => {
  const onVolume = (source) =>
    workload({
      container: { volumeMounts: [{ name: "data", mountPath: "/data" }] },
      pod: { volumes: [{ name: "data", ...source }] },
    });
  const labels = { team: "shop" };
  const kept = { annotations: { "helm.sh/resource-policy": "keep" } };
  const DROPPED = {
    "a volume of a source that is not known": () => [onVolume({ csi: { driver: "files.test" } }), workload()],
    "a pull secret": () => [
      plain("ServiceAccount", { imagePullSecrets: [{ name: "a" }] }),
      plain("ServiceAccount", { automountServiceAccountToken: false }),
    ],
    "the mark that keeps a Namespace": (scene) => [namespace(scene, { ...kept, labels }), namespace(scene, { labels })],
    "an operator's storage": async (scene) => {
      await scene.define(gadgetDefinition(scene.group, { v1: OPEN }));
      return [{ size: 1, storage: { size: "1Gi" } }, { size: 1 }].map((spec) => gadget(`${scene.group}/v1`, spec));
    },
  };
  for (const [title, versions] of Object.entries(DROPPED)) {
    test(`${title} is held, although an earlier version declared it`, async ({ scene }) => {
      const [from, to] = JSON.parse(JSON.stringify(await versions(scene)));
      await scene.upgradeOverStaleOwner(from, to);
      const files = { previous: [from], current: [to] };
      expect((await scene.fix(files)).risks).toContain("precious");
      expect(await scene.get(from)).toMatchObject(from);
      await scene.fix({ ...files, acceptAll: true });
      expect(await scene.get(from)).not.toMatchObject(from);
    });
  }

  test("a StatefulSet that deletes claims as it shrinks is not scaled back unasked", async ({ scene }) => {
    const set = workload({
      kind: "StatefulSet",
      spec: { replicas: 2, persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } },
    });
    await scene.apply(set);
    await scene.patch(set, { spec: { replicas: 5 } }, "kubectl-edit");
    const { risks } = await scene.expectUntouched(set, () =>
      scene.fix({ current: [set], policy: { revertEdits: true } }),
    );
    expect(risks).toEqual(["precious"]);
  });

  test("the conflict that keeps a failed revision from deleting a claim is not cleared", async ({ scene }) => {
    const claim = plain("PersistentVolumeClaim", {
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    });
    await scene.create(configMap({ a: "1" }), "kubectl-create");
    await install(scene, [configMap({ a: "1" }), claim], { flags: ["--take-ownership"] });
    await expect(install(scene, [configMap({ a: "2" })])).rejects.toThrow("conflict");
    const held = await scene.expectUntouched(configMap(), () => scene.fix(unaided()));
    expect(messagesOf(held)).toContain("would delete PersistentVolumeClaim shop");
  });

  test("an adoption goes ahead without the mark that the chart lacks, and the mark stays", async ({ scene }) => {
    const secret = (metadata) => plain("Secret", { data: { a: btoa("1") } }, metadata);
    await scene.clientSideApply(secret(kept));
    const helmRelease = { namespace: scene.namespace, name: "shop" };
    await scene.fix({ upgradeTo: [secret()], helmRelease, policy: { appliers: ["helm"] } });
    await install(scene, [secret()]);
    expect((await scene.get(secret())).metadata).toMatchObject(kept);
  });

  test("a pod-security label that a person took off is not put back unasked", async ({ scene }) => {
    const label = "pod-security.kubernetes.io/enforce";
    const jobs = namespace(scene, { labels: { [label]: "restricted" } });
    await install(scene, [jobs], clientSide);
    await scene.patch(jobs, { metadata: { labels: { [label]: null } } }, "kubectl-label");
    const reverting = unaided({ objects: [jobs] }, { revertEdits: true });
    expect(messagesOf(await scene.expectUntouched(jobs, () => scene.fix(reverting)))).toContain("would set a pod-sec");
  });
});

describe.concurrent("3. judged by the next apply", () => {
  test("an adoption lets Helm overwrite an edit only on request", async ({ scene }) => {
    await scene.clientSideApply(workload());
    await scene.patch(workload(), toMain({ image: "hotfix" }), "kubectl-edit");
    const adoption = { upgradeTo: [workload()], helmRelease: { namespace: scene.namespace, name: "shop" } };
    expect(messagesOf(await scene.expectUntouched(workload(), () => scene.fix(unaided(adoption))))).toContain(".image");
    await scene.fix(unaided(adoption, { revertEdits: true }));
    await install(scene, [workload()]);
    await scene.expectFresh(workload());
  });

  test("a definition is not migrated for a revision that failed", async ({ scene }) => {
    const [from, to] = [{ v1alpha1: OPEN }, { v1: OPEN }].map((schemas) => gadgetDefinition(scene.group, schemas));
    await install(scene, [from], clientSide);
    await eventually(() => scene.create(gadget(`${scene.group}/v1alpha1`, {}), "user"));
    await expect(install(scene, [to], clientSide)).rejects.toThrow("storedVersions");
    const { risks } = await scene.expectUntouched(from, () => scene.fix(unaided({ objects: [from] })));
    expect(risks).toEqual(["unconfirmed-version"]);
  });
});

describe.concurrent("4. every check was made", () => {
  const tracked = (scene, data) =>
    configMap(data, {
      annotations: { "argocd.argoproj.io/tracking-id": `${scene.namespace}:/ConfigMap:${scene.namespace}/shop` },
    });

  test("Argo CD's settings are followed, and a repair waits while they cannot be seen", async ({ scene }) => {
    const [from, to] = [{ a: "1", ignored: "1", old: "1" }, { a: "1" }].map((data) => tracked(scene, data));
    await scene.upgradeOverStaleOwner(from, to, "argocd-controller");
    const fix = () => scene.fix(unaided({ objects: [to], previous: [from] }));
    expect(messagesOf(await fix())).toContain("may be on a hub");

    await defineDeployers(scene.access);
    await configure(scene, application(scene.namespace));
    await eventually(async () => {
      const { resources } = await scene.client().catalogue({ refresh: true });
      expect(resources.map(({ kind }) => kind)).toContain("Application");
    });
    const settings = (rule) =>
      scene.apply(configMap({ "resource.customizations.ignoreDifferences.all": rule }, { name: "argocd-cm" }));
    await settings("jsonPointers: [");
    expect(messagesOf(await fix())).toContain("argocd-cm");
    expect((await scene.get(to)).data).toEqual(from.data);

    await settings("jsonPointers: [/data/ignored]");
    await fix();
    expect((await scene.get(to)).data).toEqual({ a: "1", ignored: "1" });
  });

  test("kapp's rebase rules are followed, and an overwrite waits until its files are given", async ({ scene }) => {
    const declared = configMap({ a: "1", b: "1" });
    const annotations = {
      "kapp.k14s.io/identity": `v1;${scene.namespace}//ConfigMap/shop;v1`,
      "kapp.k14s.io/original": JSON.stringify(scene.placed(declared)),
    };
    await scene.create(configMap(declared.data, { annotations }), "kapp");
    await scene.patch(declared, { data: { a: "2", b: "2" } }, "kubectl-edit");
    const fix = (more) => scene.fix(unaided({ objects: [declared], ...more }, { revertEdits: true }));
    expect((await scene.expectUntouched(declared, fix)).risks).toEqual(["not-checked"]);

    const rule = { path: ["data", "a"], type: "copy", sources: ["existing"], resourceMatchers: [{ allMatcher: {} }] };
    await fix({ deployerConfig: [{ rebaseRules: [rule] }] });
    expect((await scene.get(declared)).data).toEqual({ a: "2", b: "1" });
  });

  test("a placeholder of Flux's is never written, not even once accepted", async ({ scene }) => {
    await scene.apply(configMap({ a: "1", region: "eu" }), { manager: "kustomize-controller" });
    await scene.patch(configMap(), { data: { region: "us" } }, "kubectl-edit");
    const current = [configMap({ a: "1", region: `eu-\${ZONE}` })];
    const { findings } = await scene.expectUntouched(configMap(), () =>
      scene.fix(unaided({ current, acceptAll: true }, { revertEdits: true })),
    );
    expect(findings).toMatchObject([{ reason: "needs-manifest", message: expect.stringContaining("placeholder") }]);
  });
});

describe.concurrent("5. the facts still stand", () => {
  for (const moment of ["gate", "beforeWrite"]) {
    test(`an upgrade at the ${moment} keeps what it declares again`, async ({ scene }) => {
      // Helm finds OLD in place, so its upgrade leaves the resourceVersion as it is.
      await install(scene, [withEnv("A")], clientSide);
      await expect(install(scene, [withEnv("A", "OLD"), workload({ name: "-" })], clientSide)).rejects.toThrow();
      await install(scene, [withEnv("A")], clientSide);
      let upgrade: Promise<unknown> | undefined;
      const interrupt = async () => {
        upgrade ??= install(scene, [withEnv("A", "OLD")], clientSide);
        await upgrade;
        return { open: true };
      };
      const { said, count } = await scene.pass(unaided({ [moment]: interrupt }));
      expect([said, await envOf(scene)]).toEqual([[], ["A", "OLD"]]);
      expect([...scene.states.values()]).toEqual([moment === "gate" ? "abandoned" : "undone"]);
      expect(count("write") > 0).toBe(moment === "beforeWrite");
    });
  }
});

describe.concurrent("an undo", () => {
  const secret = plain("Secret", {}, { name: "shop-tls" });
  const undo = (scene, entry, accepts) => undoEntry({ api: scene.client(), journal: scene.journal, entry, accepts });

  test("waits to be accepted if its volume's Secret has been deleted since", async ({ scene }) => {
    await scene.create(secret, "setup");
    await scene.upgradeOverStaleOwner(withTls(), withoutTls());
    await scene.fix();
    await scene.delete(secret);
    const [held] = await scene.expectUntouched(workload(), () => scene.undo());
    expect(held).toMatchObject({ reason: "held", risks: [{ code: "dangling-reference" }] });
    await undo(scene, scene.entries[0], ({ id }) => id === held.id);
    expect(names(podOf(await scene.get(workload())).volumes)).toEqual(["tls"]);
  });

  test("of a repair that version 0.1 journalled goes ahead, and shows the risks that it cannot date", async ({
    scene,
  }) => {
    await scene.upgradeOverStaleOwner(withTls(), withoutTls());
    await scene.fix();
    const { oldRisks: _, ...entry } = scene.entries[0];
    expect(await undo(scene, entry)).toMatchObject({ outcome: "repaired", risks: [{ code: "dangling-reference" }] });
  });

  test("marks only what it restored, so the rest of a Namespace and its objects are still repaired", async ({
    scene,
  }) => {
    const own = (labels) => plain("Namespace", {}, { name: scene.namespace, labels });
    await scene.apply(own({ team: "a" }));
    await scene.patch(own(), { metadata: { labels: { first: "1" } } }, "kubectl-label");
    const reverting = { objects: [own()], current: [own({ team: "a" })], policy: { revertEdits: true } };
    await scene.fix(reverting);
    await scene.undo();

    await scene.patch(own(), { metadata: { labels: { second: "1" } } }, "kubectl-edit");
    expect((await scene.fix(reverting)).findings).toMatchObject([
      { outcome: "repaired", paths: [".metadata.labels.second"] },
      { reason: "excepted", paths: [".metadata.labels.first"] },
    ]);
    await scene.upgradeOverStaleOwner(withEnv("A", "OLD"), withEnv("A"));
    await scene.fix();
    expect(await envOf(scene)).toEqual(["A"]);
  });

  test("that was cut short is left for its next run to finish", async ({ scene }) => {
    const broken = await scene.upgradeOverStaleOwner(withEnv("A", "OLD"), withEnv("A"));
    await scene.fix();
    const api = {};
    let writes = 0;
    for (const method of ["catalogue", "get", "list", "dryRunCreate"])
      api[method] = (...args) => scene.client()[method](...args);
    api.patch = (address, patch, options) =>
      !options.dryRun && ++writes > 1
        ? Promise.reject(new Error("killed"))
        : scene.client().patch(address, patch, options);
    await expect(undoEntry({ api, journal: scene.journal, entry: scene.entries[0] })).rejects.toThrow("killed");

    const { findings } = await scene.expectUntouched(workload(), () => scene.pass());
    expect(findings.map(({ message }) => message).join()).toContain("An undo was cut short");
    await scene.undo();
    expect((await scene.get(workload())).metadata.managedFields).toEqual(
      expect.arrayContaining(broken.metadata.managedFields),
    );
  });

  test("that version 0.1 marked still keeps its whole object as it is", async ({ scene }) => {
    await scene.upgradeOverStaleOwner(withEnv("A", "OLD"), withEnv("A"));
    await scene.patch(workload(), { metadata: { annotations: { "fieldwarden/ignore": "true" } } }, "fieldwarden");
    const { coverage } = await scene.expectUntouched(workload(), () => scene.fix());
    expect(coverage.skipped).toMatchObject([{ reason: "undone" }]);
  });
});

describe.concurrent("it stays useful", () => {
  test("a load balancer's dropped port goes with its node port, once accepted", async ({ scene }) => {
    const [from, to] = [[80, 81], [80]].map((ports) =>
      service({ type: "LoadBalancer", ports: ports.map((port) => ({ name: `p${port}`, port })) }),
    );
    await scene.upgradeOverStaleOwner(from, to);
    expect((await scene.fix()).risks).toEqual(["belongs-together"]);
    await scene.fix({ acceptAll: true });
    expect(names((await scene.get(to)).spec.ports)).toEqual(["p80"]);
  });

  test("a scale by hand is taken back on request, and held while an autoscaler exists", async ({ scene }) => {
    const current = [workload({ spec: { replicas: 2 } })];
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "shop" };
    const autoscaler = {
      ...plain("HorizontalPodAutoscaler", { spec: { scaleTargetRef, maxReplicas: 9 } }),
      apiVersion: "autoscaling/v2",
    };
    await scene.apply(current[0]);
    await scene.create(autoscaler, "setup");
    await scene.patch(workload(), { spec: { replicas: 5 } }, "kubectl", { type: "merge", subresource: "scale" });
    const fix = () => scene.fix({ current, policy: { revertEdits: true } });
    await scene.expectUntouched(workload(), fix);
    await scene.delete(autoscaler);
    await fix();
    expect((await scene.get(workload())).spec.replicas).toBe(2);
  });

  test("a variable that Helm lost, because the chart had listed it twice, comes back", async ({ scene }) => {
    for (const chart of [withEnv("A", "URL", "URL"), withEnv("A", "URL")]) await install(scene, [chart], clientSide);
    expect(await envOf(scene)).toEqual(["A"]);
    await scene.fix(unaided());
    expect(await envOf(scene)).toEqual(["A", "URL"]);
  });

  test("cleared managedFields no longer stop Helm 4", async ({ scene }) => {
    await install(scene, [workload()]);
    await scene.patch(workload(), toMain({ image: "debug" }), "kubectl-patch");
    await scene.patch(workload(), { metadata: { managedFields: [{}] } }, "kubectl-patch", { type: "merge" });
    await expect(install(scene, [withoutTls()])).rejects.toThrow("before-first-apply");
    const helmRelease = { namespace: scene.namespace, name: "shop" };
    await scene.fix(unaided({ upgradeTo: [withoutTls()], helmRelease }, { revertEdits: true }));
    await install(scene, [withoutTls()]);
    await scene.expectFresh(withoutTls());
  });
});
