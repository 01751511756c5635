import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Actors, APPLIER } from "../../dev/actors.ts";
import { startControlPlane } from "../../dev/control-plane.ts";
import { scratchFolder } from "../../dev/processes.ts";
import { ROOT } from "../../dev/root.mjs";
import { runProgram } from "../../dev/run-program.ts";
import { FUNCTIONS } from "../../shared/fleet/model/deployment.ts";
import { NODE_PATHS, OLDEST_NODE_PATH } from "../support/node-versions.ts";

const NOT_IN_A_CLONE = [".git", ".toolchain", "node_modules", "dist", "out", "cdk.out"];
const folder = scratchFolder("package");
const cluster = await startControlPlane();

async function succeed(program, args, { cwd, PATH = NODE_PATHS[24], ...variables }) {
  const result = await runProgram(program, args, { cwd, env: { ...process.env, PATH, ...variables } });
  expect(result.status, result.stdout + result.stderr).toBe(0);
  return result.stdout;
}

async function tarball() {
  await succeed("npm", ["pack", "--pack-destination", folder], { cwd: ROOT });
  const file = readdirSync(folder).find((name) => name.endsWith(".tgz"));
  return join(folder, file);
}

/** Of the files as they are now, committed or not. */
async function gitUrl() {
  const cwd = join(folder, "repository");
  cpSync(ROOT, cwd, { recursive: true, filter: (path) => !NOT_IN_A_CLONE.includes(relative(ROOT, path)) });
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const step of [["init"], ["add", "."], ["commit", "--message=Snapshot"]]) {
    await succeed("git", [...identity, ...step], { cwd });
  }
  return `git+file://${cwd}`;
}

function configMap(data) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data };
}

afterAll(() => cluster.stop());

describe.each([
  ["tarball", tarball],
  ["git", gitUrl],
])("installed from %s", (source, locate) => {
  const project = join(folder, source);
  const modules = join(project, "node_modules");
  let installed = [];

  beforeAll(async () => {
    cpSync(new URL("consumer", import.meta.url), project, { recursive: true });
    writeFileSync(join(project, "package.json"), '{ "private": true }');
    const install = ["install", "--prefer-offline", "--no-audit", "--no-fund", await locate()];
    await succeed("npm", install, { cwd: project, PATH: OLDEST_NODE_PATH });
    installed = readdirSync(modules).filter((name) => !name.startsWith("."));

    // What a CDK app has installed by itself.
    mkdirSync(join(modules, "@types"));
    for (const peer of ["aws-cdk-lib", "constructs", "@types/node"]) {
      symlinkSync(join(ROOT, "node_modules", peer), join(modules, peer));
    }
  }, 600_000);

  test("it brings no other package with it", () => {
    expect(installed).toEqual(["fieldwarden"]);
  });

  test.each(["policy.schema.json", "fleet.schema.json", "docs/runbook.md", "LICENSE", "dist/THIRD-PARTY-NOTICES.txt"])(
    "it holds %s",
    (file) => {
      expect(existsSync(join(modules, "fieldwarden", file))).toBe(true);
    },
  );

  test("the construct's types take an app's props, and refuse a wrong one", async () => {
    await succeed(join(ROOT, "node_modules/.bin/tsc"), ["--project", project], { cwd: project });
  });

  describe.each(Object.entries(NODE_PATHS))("on Node %s", (major, nodePath) => {
    const PATH = `${join(modules, ".bin")}${delimiter}${nodePath}`;

    test("scan finds an orphan, and kubectl fieldwarden fix removes it", async () => {
      const actors = await Actors.inNewNamespace(cluster, `${source}-${major}`);
      const wanted = configMap({ kept: "yes" });
      await actors.upgradeOverStaleOwner(configMap({ kept: "yes", dropped: "yes" }), wanted);
      const env = { PATH, KUBECONFIG: cluster.kubeconfigs.fieldwarden, XDG_STATE_HOME: join(folder, "state") };
      const scope = ["--namespace", actors.namespace, "--applier", APPLIER];

      const scan = await runProgram("fieldwarden", ["scan", ...scope], { env });
      expect(await succeed("node", ["--version"], env)).toMatch(`v${major}.`);
      expect(scan).toMatchObject({ status: 1, stdout: expect.stringContaining(".data.dropped") });
      expect((await actors.get(wanted)).data).toHaveProperty("dropped");

      await succeed("kubectl", ["fieldwarden", "fix", "--yes", ...scope], env);
      expect((await actors.get(wanted)).data).toEqual(wanted.data);
    });

    test("the construct synthesises in another CDK app", async () => {
      const assembly = join(project, `cdk.out-${major}`);
      // One app of each kind: `cdk init` makes CommonJS.
      const app = source === "git" ? "app.cjs" : "app.mjs";
      await succeed("node", [app], { cwd: project, PATH, CDK_OUTDIR: assembly, CDK_VALIDATION: "false" });

      const { Resources } = JSON.parse(readFileSync(join(assembly, "Platform.template.json"), "utf8"));
      const bundles = readdirSync(assembly).filter((asset) => existsSync(join(assembly, asset, "index.mjs")));
      expect(Object.values(Resources).filter(({ Type }) => Type === "AWS::Lambda::Function")).toHaveLength(
        FUNCTIONS.length,
      );
      expect(bundles).toHaveLength(FUNCTIONS.length);
    });
  });
});
