// An operator's rarer tasks, through the command line and the bundled functions.
import { expect, test } from "vitest";
import { Actors } from "../../dev/actors.ts";
import { runTool } from "../../dev/cluster-access.ts";
import { base64, kubeconfigText } from "../support/loopback.ts";
import { leaveOrphans, orphansIn, volumeDropped } from "./support/objects.ts";
import { fleet, secondServer } from "./support/shared.ts";

test("a rebuilt cluster is replaced on request, and keeps its labels, mode, hold, token and module", async () => {
  const versions = volumeDropped("web");
  const { plane } = await secondServer();
  await fleet.module("rebuilt", versions);
  const rebuilt = await Actors.inNewNamespace(plane, "rebuilt");
  await fleet.setPolicy({ mode: "observe" });
  const token = await fleet.register("north", { labels: { region: "eu" } });
  await fleet.notify("rebuilt", "2", "applied", ["north"]);
  await fleet.run("mode", "north", "enforce");
  await fleet.run("hold", "--cluster", "north", "--module", "rebuilt", "--for", "1d");
  await fleet.stack.idle();
  await leaveOrphans(rebuilt, versions);
  const register = ["register", "north", "--kubeconfig", plane.kubeconfigs.fieldwarden];

  expect(await fleet.stack.fleet(register)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("pass --replace"),
  });
  expect(await fleet.json(...register, "--replace")).toMatchObject({
    replaced: true,
    cluster: { labels: { region: "eu" }, mode: "enforce" },
  });
  await fleet.tick();
  expect(await fleet.obstacles("north", "rebuilt")).toEqual(["hold"]);
  expect(await fleet.openFindings("north")).toContainEqual(
    expect.objectContaining({ rule: "orphaned-field", outcome: "planned", evidence: "manifest" }),
  );
  expect(await orphansIn(rebuilt, versions)).toEqual(["web"]);
  fleet.follow("north", token);
  await fleet.post("north", []);
});

test("a kubeconfig is stored again once the deployment has another store, and otherwise not", async () => {
  const importInto = async (prefix) => {
    const environment = {
      FIELDWARDEN_KUBECONFIG_STORE: `secrets-manager:fieldwarden/Fieldwarden/kubeconfig/${prefix}`,
    };
    const args = [
      "import",
      "contexts",
      "--kubeconfig",
      fleet.servers[0].kubeconfigs.fieldwarden,
      "--offline",
      "--output",
      "json",
    ];
    return JSON.parse((await fleet.stack.fleet(args, { environment })).stdout).clusters[0].outcome;
  };
  expect([await importInto("old/"), await importInto("old/"), await importInto("new/")]).toEqual([
    "registered",
    "unchanged",
    "refreshed",
  ]);
});

test("one dead letter can be deleted, and the others stay", async () => {
  await fleet.queue("notificationQueueUrl").send([{ body: "first" }, { body: "second" }]);
  await fleet.stack.idle();
  const { deadLetters } = await fleet.json("dead-letters", "list", "--queue", "notifications");
  const { id } = deadLetters.find(({ body }) => body === "first");

  expect(await fleet.json("dead-letters", "delete", id, "--yes")).toMatchObject({ deleted: [{ id }] });
  expect(await fleet.stack.messages(fleet.variables.notificationDeadLettersUrl)).toEqual(["second"]);
});

test("a role from version 0.1 holds a repair that it cannot check, and doctor says what it lacks", async () => {
  const [server] = fleet.servers;
  const kubectl = (input, ...args) => runTool(server, "kubectl", args, input);
  const versions = volumeDropped("web");
  const [actors] = await fleet.module("elder", versions);
  const role = await fleet.run("connect", "--module", "elder", "--only", "rbac");
  const oldRules = [
    { apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "list", "patch"] },
    { apiGroups: [""], resources: ["namespaces"], verbs: ["get"] },
  ];
  await kubectl(role, "apply", "-f", "-");
  await kubectl(
    "",
    "patch",
    "clusterrole",
    "fieldwarden",
    "--type=merge",
    `--patch=${JSON.stringify({ rules: oldRules })}`,
  );
  const token = (await kubectl("", "create", "token", "fieldwarden", "-n", "fieldwarden-system")).trim();
  const kubeconfig = kubeconfigText(
    { server: server.server, "certificate-authority-data": base64(server.certificate) },
    { token },
  );
  await fleet.setPolicy();
  await fleet.register("elder", { kubeconfig });
  await leaveOrphans(actors, versions);
  await fleet.notify("elder", "2", "applied", ["elder"]);
  await fleet.tick(60);
  const rights = async (...args) => {
    const { stdout } = await fleet.stack.fleet(["doctor", "elder", "--wait", "0s", "--output", "json", ...args]);
    return JSON.parse(stdout).results.find(({ subject }) => subject === "rights");
  };

  expect(await orphansIn(actors, versions)).toEqual(["web"]);
  expect(await rights()).toMatchObject({ verdict: "warning", detail: expect.stringContaining("fleet connect") });
  expect(await rights("--kubeconfig", server.kubeconfigs.admin)).toMatchObject({
    verdict: "warning",
    detail: expect.stringMatching(
      /can repair elder. It cannot check what else needs a field.*list pods.*It cannot read versions/,
    ),
  });
  await kubectl(role, "apply", "-f", "-");
  expect(await rights("--kubeconfig", server.kubeconfigs.admin)).toMatchObject({
    verdict: "ok",
    detail: expect.stringContaining("--create"),
  });
  await fleet.run("check", "elder");
  await fleet.tick(60);
  expect(await orphansIn(actors, versions)).toEqual([]);
});
