import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Actors } from "../../dev/actors.ts";
import { runTool } from "../../dev/cluster-access.ts";
import { freePorts, LOOPBACK, scratchFolder } from "../../dev/processes.ts";
import { kubeconfigText } from "../support/loopback.ts";
import { web, writeChart } from "./support/objects.ts";
import { fleet, secondServer } from "./support/shared.ts";

const OWN_VALUE = "own-value-5c1d9e";

async function ask(...args) {
  const { status, stdout, stderr } = await fleet.stack.fleet(["preflight", "asked", ...args, "--output", "json"]);
  expect(stdout, stderr).not.toBe("");
  const answer = JSON.parse(stdout);
  return {
    ...answer,
    status,
    verdicts: Object.fromEntries(answer.clusters.map(({ name, verdict }) => [name, verdict])),
  };
}

test("each cluster gives its own verdict, which the real upgrade bears out, and nothing else is changed", async () => {
  const planes = [fleet.servers[0], (await secondServer()).plane];
  const chartOf = (object) => writeChart(scratchFolder("chart"), object);
  const upgrade = (plane, chart, ...flags) =>
    runTool(plane, "helm", ["upgrade", "--install", "asked", chart, "-n", "asked", "--create-namespace", ...flags]);
  const running = { ...web("web"), spec: { ...web("web").spec, replicas: 0 } };
  const reselected = { ...running, spec: { ...web("other").spec, replicas: 0 } };
  await Promise.all([
    upgrade(planes[0], chartOf(running), `--set=db.password=${OWN_VALUE}`),
    upgrade(planes[1], chartOf(reselected)),
  ]);
  await fleet.setPolicy();
  // With the role that users are given, which may create no Secret.
  await runTool(planes[0], "kubectl", ["apply", "-f", "-"], await fleet.run("connect", "--only", "rbac"));
  const token = await runTool(planes[0], "kubectl", ["create", "token", "fieldwarden", "-n", "fieldwarden-system"]);
  const place = { server: planes[0].server, "certificate-authority-data": btoa(planes[0].certificate) };
  await fleet.register("tuned", { labels: { ring: "1" }, kubeconfig: kubeconfigText(place, { token: token.trim() }) });
  await fleet.register("odd", { server: planes[1], labels: { ring: "1" } });
  await fleet.register("lost", {
    kubeconfig: kubeconfigText({ server: `https://${LOOPBACK}:${(await freePorts(1))[0]}` }, { token: "none" }),
  });
  const coming = chartOf({ ...running, metadata: { name: "web", labels: { version: "2" } } });
  const versionOfLive = async () => (await new Actors(planes[0], "asked").get(running)).metadata.resourceVersion;
  const before = await versionOfLive();
  fleet.forget();

  const all = await ask("-f", coming, "--all");
  expect(all).toMatchObject({
    status: 1,
    verdict: "fail",
    verdicts: { lost: "unknown", odd: "fail", tuned: "pass" },
  });
  expect(all.causes.findings).toMatchObject([
    { clusters: ["odd"], example: { fatal: true, paths: [".spec.selector"] } },
  ]);
  expect(all.causes.unchecked.map(({ example }) => example.message)).toEqual([
    expect.stringContaining("cannot be reached"),
  ]);
  expect(all.clusters[0].unreachable).toContain("ECONNREFUSED");

  const manifest = fleet.file(running);
  expect((await ask("-f", manifest, "--cluster", "tuned")).causes.unchecked[0].example.message).toContain(
    "values of its own (db.password)",
  );
  expect(await ask("-f", manifest, "-n", "asked", "--ignore-values", "db", "--cluster", "tuned")).toMatchObject({
    status: 0,
  });

  const strict = chartOf(running);
  writeFileSync(
    join(strict, "templates/check.yaml"),
    '{{ with .Values.db }}{{ fail (print "move " .password) }}{{ end }}',
  );
  const refused = await ask("-f", strict, "--cluster", "tuned");
  expect(refused.clusters[0].findings).toMatchObject([
    {
      fatal: true,
      message: expect.stringContaining("move (value)"),
      command: expect.stringMatching(/^helm get values asked/),
    },
  ]);
  await expect(upgrade(planes[0], strict)).rejects.toThrow(`move ${OWN_VALUE}`);

  const sent = fleet.stack.calls.filter(({ service }) => service !== "s3").map(({ input }) => input);
  expect(JSON.stringify([all, refused, sent, fleet.stack.logs])).not.toContain(OWN_VALUE);
  const items = sent.flatMap(({ Item }) => (Item?.pk.S.startsWith("cluster#") ? [] : (Item ?? [])));
  expect(items.map(({ pk, expiresAt }) => [pk.S.split("#")[0], Boolean(expiresAt)])).toEqual(
    Array(6).fill(["preflight", true]),
  );
  expect(await versionOfLive()).toBe(before);

  await upgrade(planes[0], coming);
  await expect(upgrade(planes[1], coming)).rejects.toThrow("immutable");
  await Promise.all(planes.map((plane) => runTool(plane, "helm", ["uninstall", "asked", "-n", "asked"])));
});
