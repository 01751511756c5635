// The built program, with the real argocd, flux and Helm. `npm run test:gitops -- commands` runs this.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, join } from "node:path";
import { dump } from "js-yaml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { argocd } from "../../cli/direct/argocd/sync.ts";
import { flagsIn } from "../../cli/direct/programs/flags.ts";
import { Actors } from "../../dev/actors.ts";
import { runTool } from "../../dev/cluster-access.ts";
import { startControlPlane } from "../../dev/control-plane.ts";
import { imitateFlux } from "../../dev/gitops/imitations.ts";
import { Product } from "../../dev/gitops/product.ts";
import { RealApplication } from "../../dev/gitops/real-application.ts";
import { startArgoCd, startPlaneForArgoCd } from "../../dev/gitops/real-argocd.ts";
import { application, configure, helmRelease, project } from "../../dev/gitops/resources.ts";
import { freePorts, LOOPBACK, scratchFolder, stopAll } from "../../dev/processes.ts";
import { runProgram } from "../../dev/run-program.ts";
import { configMap, gadget, gadgetDefinition, mainOf, plain, toMain, workload } from "../support/objects.ts";

const SERVER_SIDE = { syncPolicy: { syncOptions: ["ServerSideApply=true"] } };
const web = (tag, container = {}) => workload({ container: { image: `shop:${tag}`, ...container } });
const wordsOf = ({ verdict, findings, unchecked }) =>
  `${verdict}: ${[...findings, ...unchecked].map(({ message }) => message).join(" ")}`;

let hub: Awaited<ReturnType<typeof startPlaneForArgoCd>>;
beforeAll(async () => {
  hub = await startPlaneForArgoCd("hub");
});
afterAll(stopAll);

describe("Argo CD", () => {
  let [argoCd, product] = [];
  beforeAll(async () => {
    argoCd = await startArgoCd(hub);
    product = new Product(hub, argoCd.env);
  });

  async function synced(name, objects, spec = {}, access = hub) {
    const [actors, app] = [await Actors.inNewNamespace(access, name), new RealApplication(argoCd, name)];
    const revision = app.commit(objects);
    await app.configure(revision, spec);
    expect(await app.sync(revision, spec.syncPolicy?.syncOptions ?? [])).toBeUndefined();
    await app.status();
    const command = (coming, ...flags) => ["argocd", "app", "sync", name, "--revision", app.commit(coming), ...flags];
    return { actors, app, revision, command };
  }
  const ask = async (command, who = product) => wordsOf(await who.preflight(["--", ...command]));
  const scan = async (who, ...args) => JSON.parse((await who.run(["scan", "--output=json", ...args])).stdout);

  test("the table has every flag of argocd app sync", async () => {
    const { stdout } = await runProgram("argocd", ["app", "sync", "--help"]);
    const names = [...stdout.matchAll(/^ {2}(?:-\w,| {3}) --([\w-]+)/gm)].map(([, name]) => name);
    expect(
      flagsIn(argocd.flags)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(names.sort());
  });

  test("what stops the command before any write is a failure", async () => {
    const { app, revision, command } = await synced("refusals", [web(1)]);
    const expectRefused = async (words, ours, theirs) => {
      expect(await ask(words)).toMatch(new RegExp(`^fail: .*${ours}`));
      expect(await app.run(words)).toContain(theirs);
    };
    await expectRefused(["argocd", "app", "sync", "nobody"], "no such Application", "permission denied");
    await expectRefused(
      ["argocd", "app", "sync", "refusals", "--revision=typo"],
      "unable to resolve",
      "unable to resolve",
    );
    await configure(argoCd.home, {
      ...project({ namespaceResourceBlacklist: [{ group: "", kind: "ConfigMap" }] }),
      metadata: { name: "strict" },
    });
    await app.configure(revision, { project: "strict" });
    await expectRefused(command([web(2), configMap({})]), "does not permit", "not valid");
    await app.configure(revision, { syncPolicy: { automated: {} } });
    await expectRefused(command([web(2)]), "auto-sync is on", "auto-sync currently set");
    const dryRun = command([web(3)], "--dry-run");
    expect(await ask(dryRun)).toBe("pass: ");
    expect(await ask(["argocd", "app", "sync", "refusals", `--server=${LOOPBACK}:${await freePorts(1)}`])).toMatch(
      /^unknown: .*refused/,
    );
  });

  test("a first sync of two sources, into a namespace that it makes, with a hook that has no name", async () => {
    const app = new RealApplication(argoCd, "first");
    const hook = {
      ...configMap({}),
      metadata: { generateName: "step-", annotations: { "argocd.argoproj.io/hook": "PreSync" } },
    };
    const source = {
      repoURL: `file://${app.folder}`,
      path: ".",
      targetRevision: app.commit([web(1), hook, plain("Secret", { stringData: { a: "hunter2" } })]),
    };
    const create = (syncPolicy) =>
      configure(
        argoCd.home,
        application("first", {
          source: undefined,
          sources: [source, { ...source, path: undefined, ref: "values" }],
          syncPolicy,
        }),
      );
    const command = ["argocd", "app", "sync", "first"];
    await create({});
    expect(await ask(command)).toMatch(/^fail: Namespace first does not exist/);
    await create({ syncOptions: ["CreateNamespace=true"], managedNamespaceMetadata: { labels: { team: "red" } } });
    expect(await ask(command)).toMatch(/^pass: .*masked/);
    expect(await app.run(command)).toBeUndefined();
  });

  test("the printed repair lets a move to server-side apply through", async () => {
    const { app, command } = await synced("moving", [web(1, { livenessProbe: { httpGet: { port: 80 } } })]);
    const words = command([web(1, { livenessProbe: { tcpSocket: { port: 80 } } })], "--server-side");
    const { findings } = await product.preflight(["--", ...words]);
    const [, verb, ...rest] = findings[0].command.split(" ");
    expect(await product.run([verb, "--yes", ...rest])).toMatchObject({ status: 0 });
    expect(await ask(words)).toBe("pass: ");
    expect(await app.run(words)).toBeUndefined();
  });

  test("each setting that is advised for OutOfSync ends it", async () => {
    const rules = {
      type: "array",
      items: { type: "object", properties: { name: { type: "string" }, mode: { type: "string", default: "a" } } },
    };
    await argoCd.home.apply(gadgetDefinition("sync.test", { v1: { type: "object", properties: { rules } } }));
    const warningsOf = async (...args) =>
      (await scan(product, ...args)).warnings.map((each) => each.message ?? each).join("\n");

    const dropped = await synced("dropped", [gadget("sync.test/v1", { colour: "red" })]);
    const [, rule] = /stays OutOfSync.*ignoreDifferences: (\{.*\})/.exec(await warningsOf("-n", "dropped"));
    await dropped.app.configure(dropped.revision, { ignoreDifferences: [JSON.parse(rule)] });
    expect(await dropped.app.status()).toBe("Synced");

    const { app } = await synced("filled", [gadget("sync.test/v1", { rules: [{ name: "a" }] })], SERVER_SIDE);
    const [, key, value] = /under \/spec\/rules: annotate the Application with (\S+?)=(\S+)/.exec(
      await warningsOf("-n", "filled", "--argocd"),
    );
    await argoCd.home.patch(application("filled"), { metadata: { annotations: { [key]: value } } }, "user", {
      type: "merge",
    });
    await expect.poll(() => app.status(), { timeout: 30_000 }).toBe("Synced");
  });

  test("on a hub, the login shows the Application and its manifests, for the right cluster only", async () => {
    const spoke = await startControlPlane({ name: "spoke" });
    const config = JSON.stringify({
      bearerToken: spoke.tokens.deployer,
      tlsClientConfig: { caData: btoa(spoke.certificate) },
    });
    const labels = { "argocd.argoproj.io/secret-type": "cluster" };
    await argoCd.home.apply(
      plain("Secret", { stringData: { name: "spoke", server: spoke.server, config } }, { name: "spoke", labels }),
    );
    const spec = { ...SERVER_SIDE, destination: { name: "spoke", namespace: "far" } };
    const { actors, app, command } = await synced("far", [web(1), configMap({ a: "1" })], spec, spoke);
    const there = new Product(spoke, argoCd.env);

    const next = command([web(2)], "--prune");
    expect(await there.preflight(["--", ...next])).toMatchObject({
      verdict: "pass",
      sideEffects: [{ type: "deleted", object: { kind: "ConfigMap" } }],
    });
    expect(await ask(next)).toMatch(/^unknown: far deploys to spoke, which is not the cluster of context hub/);
    expect(wordsOf(await there.preflight(["-n", "far", "--upgrade-to", app.folder]))).toMatch(/^unknown: .*on a hub/);
    expect(await there.run(["scan", "-n", "far", "--argocd"])).toMatchObject({ status: 0 });

    await actors.patch(web(1), toMain({ image: "shop:hotfix" }), "kubectl-set");
    await actors.delete(configMap());
    await expect.poll(() => app.status(), { timeout: 30_000 }).toBe("OutOfSync");
    const { findings, warnings } = await scan(there, "-n", "far", "--argocd");
    expect(findings.map(({ rule }) => rule).sort()).toEqual(["manual-edit", "missing-object"]);
    expect(JSON.stringify(warnings)).toContain("/spec/template/spec/containers/0/image");
    // The hub's argocd-cm may ignore the field.
    await there.run(["fix", "-n", "far", "--argocd", "--revert-edits", "--yes"]);
    expect(mainOf(await actors.get(web(1))).image).toBe("shop:hotfix");

    await app.configure("no-such-branch", { ...spec, project: "absent" });
    await app.sync("no-such-branch", []);
    expect((await scan(there, "-n", "far", "--argocd")).findings.map(({ rule }) => rule)).toContain("failed-release");
  }, 300_000);
});

describe("Flux", () => {
  const CHART = (version) => ({
    "charts/shop/Chart.yaml": dump({ apiVersion: "v2", name: "shop", version }),
    "charts/shop/values.yaml": "part: front",
    "charts/shop/templates/web.yaml": dump(web(version), { skipInvalid: true }).replaceAll(
      "app: shop",
      'app: "{{ .Values.part }}"',
    ),
  });

  function checkout(files) {
    const root = scratchFolder("checkout");
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
    return root;
  }

  test("a changed HelmRelease is followed into its chart, with its values and post-renderers", async () => {
    const actors = await Actors.inNewNamespace(hub, "apps");
    const product = new Product(hub, { PATH: process.env.PATH, HOME: hub.folder });
    await runTool(hub, "helm", ["install", "shop", join(checkout(CHART("1.0.0")), "charts/shop"), "-n", "apps"]);
    const inGit = { chart: { spec: { chart: "./charts/shop", sourceRef: { kind: "GitRepository", name: "main" } } } };
    await imitateFlux(actors, [helmRelease("shop", inGit)], { path: "./apps/prod" });
    const ask = async (objects, files = CHART("2.0.0")) => {
      const text = objects.map((each) => dump(each, { skipInvalid: true })).join("---\n");
      const folder = join(checkout({ ...files, "apps/prod/all.yaml": text }), "apps/prod");
      const result = await product.preflight(["--kustomization=apps/apps", `--upgrade-to=${folder}`]);
      expect(readdirSync(folder)).toEqual(["all.yaml"]);
      return `${result.releases.map(({ deployer }) => deployer)} ${wordsOf(result)}`;
    };

    expect(await ask([helmRelease("shop", inGit)])).toBe("flux,helm pass: ");
    const values = plain("Secret", { stringData: { "values.yaml": "part: back" } });
    expect(
      await ask([values, helmRelease("shop", { ...inGit, valuesFrom: [{ kind: "Secret", name: "shop" }] })]),
    ).toMatch(/fail: .*immutable/);
    const patches = [{ target: { kind: "Deployment" }, patch: "- {op: add, path: /spec/replicas, value: -1}" }];
    expect(await ask([helmRelease("shop", { ...inGit, postRenderers: [{ kustomize: { patches } }] })])).toMatch(
      /fail: .*replicas/,
    );
    const definition = {
      "charts/shop/crds/gadgets.yaml": dump(gadgetDefinition("chart.test", { v1: { type: "object" } })),
      "charts/shop/templates/gadget.yaml": dump(gadget("chart.test/v1", {})),
    };
    expect(await ask([helmRelease("shop", inGit)], { ...CHART("2.0.0"), ...definition })).toMatch(
      /^flux,helm pass: The upgrade brings its definition/,
    );
    expect(
      await ask([helmRelease("shop", inGit)], { ...CHART("2.0.0"), "charts/shop/templates/bad.yaml": "{{ fail }}" }),
    ).toMatch(/fail: Helm stops with/);
    expect(await ask([helmRelease("shop")])).toMatch(
      /^flux unknown: .*not followed: HelmRepository apps\/main does not exist/,
    );
    expect(await ask([configMap({}), configMap({})])).toMatch(/fail: Flux stops with/);

    const served = checkout(CHART("3.0.0"));
    await runTool(hub, "helm", ["package", join(served, "charts/shop"), "--destination", served]);
    await runTool(hub, "helm", ["repo", "index", served]);
    const [port] = await freePorts(1);
    const server = createServer(({ url }, response) => response.end(readFileSync(join(served, basename(url))))).listen(
      port,
      LOOPBACK,
    );
    const repository = {
      apiVersion: "source.toolkit.fluxcd.io/v1",
      kind: "HelmRepository",
      metadata: { name: "main" },
      spec: { url: `http://${LOOPBACK}:${port}` },
    };
    expect(await ask([repository, helmRelease("shop")], {})).toBe("flux,helm pass: ");
    server.close();
  }, 300_000);

  test("what a build changes indirectly is followed or said, and no Secret's value is shown", async () => {
    const actors = await Actors.inNewNamespace(hub, "inputs");
    const product = new Product(hub, { PATH: process.env.PATH, HOME: hub.folder });
    const chart = {
      ...CHART("1.0.0"),
      "charts/shop/templates/url.yaml": dump(configMap({ url: "{{ .Values.url }}" })),
    };
    await runTool(hub, "helm", [
      "install",
      "shop",
      join(checkout(chart), "charts/shop"),
      "-ninputs",
      "--set=part=back",
    ]);
    await actors.apply(plain("Secret", { stringData: { A: "hunter2", url: "hunter3" } }, { name: "private" }));
    const [values, variables] = [
      configMap({ "values.yaml": "part: back" }, { name: "values" }),
      configMap({ B: "1" }, { name: "variables" }),
    ];
    const release = (more = {}, ...valuesFrom) =>
      helmRelease("shop", {
        chart: { spec: { chart: "./charts/shop", sourceRef: { kind: "GitRepository", name: "main" } } },
        valuesFrom: [{ kind: "ConfigMap", name: "values", optional: true }, ...valuesFrom],
        ...more,
      });
    const substituteFrom = [
      { kind: "Secret", name: "private" },
      { kind: "ConfigMap", name: "variables" },
    ];
    await imitateFlux(actors, [values, variables, release()], { path: "./apps/prod", postBuild: { substituteFrom } });
    const ask = (objects, files = {}) => {
      const text = objects.map((each) => dump(each, { skipInvalid: true })).join("---\n");
      const folder = join(checkout({ ...chart, ...files, "apps/prod/all.yaml": text }), "apps/prod");
      return product.preflight(["--kustomization=inputs/inputs", `--upgrade-to=${folder}`]);
    };

    const strays = {
      "apps/prod/.sops.yaml": "a: 1",
      "apps/prod/notes.yaml": "a: 1",
      ".sourceignore": "/apps/prod/notes.yaml",
    };
    expect(wordsOf(await ask([values, variables, release()], strays))).toBe("pass: ");
    expect(wordsOf(await ask([variables, release()]))).toMatch(/^fail: .*immutable/);
    expect(wordsOf(await ask([values, { ...variables, data: { B: "2" } }, release()]))).toMatch(
      /^unknown: .*builds again/,
    );
    const fromSecret = { kind: "Secret", name: "private", valuesKey: "url", targetPath: "url" };
    const shown = JSON.stringify(
      await ask([values, variables, release({ values: { a: "$".concat("{A}") } }, fromSecret)]),
    );
    expect(shown).toContain(".data.url");
    expect(shown).not.toContain("hunter");

    await imitateFlux(actors, [values, variables], { path: "./apps/prod", postBuild: { substituteFrom } });
    await actors.patch(release(), { metadata: { labels: { "kustomize.toolkit.fluxcd.io/name": "other" } } }, "user", {
      type: "merge",
    });
    expect(wordsOf(await ask([{ ...values, data: { "values.yaml": "part: side" } }, variables]))).toMatch(
      /^fail: .*immutable/,
    );
  }, 300_000);
});
