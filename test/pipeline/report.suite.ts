// What the fleet's report calls a cluster, from a real API server to the page's own model.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { unpack } from "../../cli/report/page/model.ts";
import { Actors } from "../../dev/actors.ts";
import { runTool } from "../../dev/cluster-access.ts";
import { MINUTE } from "../../shared/fleet/model/time.ts";
import { leaveOrphans, volumeDropped } from "./support/objects.ts";
import { fleet, secondServer } from "./support/shared.ts";

async function reportOn(name) {
  const html = await fleet.run("report", "--file", "-");
  const report = unpack(JSON.parse(html.match(/id="data">(.*)<\/script>/)[1]));
  return { ...report, cluster: report.clusters.find((cluster) => cluster.name === name) };
}

test("a cluster whose credential can list nothing, or no Deployments, is not checked, and the report says why", async () => {
  const { plane } = await secondServer();
  const kubectl = (...args) => runTool(plane, "kubectl", args);
  const grant = async (name, verbs, types) => {
    await kubectl("create", "clusterrole", name, `--verb=${verbs}`, `--resource=${types}`);
    await kubectl("create", "clusterrolebinding", name, `--clusterrole=${name}`, "--user=restricted");
  };
  const actors = await Actors.inNewNamespace(plane, "half-seen");
  await actors.clientSideApply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } });
  await grant("identify", "get", "namespaces");
  await fleet.setPolicy({ mode: "observe", appliers: undefined, outsideModules: true });
  await fleet.register("blind", { server: plane, kubeconfig: readFileSync(plane.kubeconfigs.restricted, "utf8") });
  await fleet.tick();
  const { cluster: blind } = await reportOn("blind");
  expect(blind).toMatchObject({ state: "unchecked", coverage: { checked: 0 } });
  expect(blind.gaps.join()).toContain("could not be listed");

  const types = (await kubectl("api-resources", "--verbs=list", "--output=name")).trim().split("\n");
  await grant(
    "all-but-deployments",
    "get,list",
    types.filter((type) => type !== "deployments.apps"),
  );
  await fleet.run("check", "blind");
  await fleet.tick();
  const { cluster: halfBlind } = await reportOn("blind");
  expect(halfBlind.coverage.checked).toBeGreaterThan(0);
  expect([halfBlind.state, halfBlind.gaps]).toEqual(["unchecked", [expect.stringMatching(/listed: deployment/i)]]);
});

test("a cluster that regressed still needs help after its rollout is aborted, and the rollout leads to the repair", async () => {
  const versions = volumeDropped("web");
  const { plane, kubelet } = await secondServer();
  await kubelet.crashWhen((pod) => !pod.spec.volumes);
  await fleet.setPolicy();
  await fleet.register("harmed", { server: plane, labels: { canary: "true" } });
  const [, actors] = await Promise.all([fleet.module("aborted", versions), Actors.inNewNamespace(plane, "aborted")]);
  await actors.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "cert" } }, "setup");
  await leaveOrphans(actors, versions);
  const unavailable = async () => {
    const { metadata, status } = await actors.get(versions[2][0]);
    return (
      status.observedGeneration === metadata.generation && status.availableReplicas && (status.unavailableReplicas ?? 0)
    );
  };
  await expect.poll(unavailable, { timeout: 60_000 }).toBe(0);
  await fleet.notify("aborted", "2", "applied", ["harmed"]);
  await expect.poll(unavailable, { timeout: 60_000 }).toBe(1);
  for (const minutes of [3, 3, 6]) await fleet.tick(minutes * MINUTE);
  await fleet.run("rollout", "abort", "aborted@2");
  await fleet.tick(12 * MINUTE);

  const { cluster, rollouts } = await reportOn("harmed");
  expect(cluster.state).toBe("stuck");
  const { state, regressions } = rollouts.find(({ id }) => id === "aborted@2");
  expect([state, regressions[0].message]).toEqual(["aborted", expect.stringContaining("aborted/web lost health")]);
  const repair = cluster.rows.find(({ diagnosis }) => diagnosis.rule === "orphaned-field");
  expect(regressions[0].journalEntries).toEqual([repair.journalEntry]);
  expect(Date.parse(repair.repairedAt)).toBeLessThan(Date.parse(regressions[0].at));
});
