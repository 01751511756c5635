// What people and other programs can see of a fleet, and how deployers call on it.
import { load, loadAll } from "js-yaml";
import { expect, onTestFinished, test } from "vitest";
import { freePorts, LOOPBACK } from "../../dev/processes.ts";
import { METRIC_NAMESPACE } from "../../shared/fleet/model/deployment.ts";
import { HOUR } from "../../shared/fleet/model/time.ts";
import { deploymentOf } from "../infra/deployment.ts";
import { kubeconfigText } from "../support/loopback.ts";
import { config, keyDropped, leaveOrphans } from "./support/objects.ts";
import { fleet } from "./support/shared.ts";

test("one repair can be followed by its trace, shows in the metrics that alarms watch, and is seen by a viewer", async () => {
  const { stack } = fleet;
  const settings = config("settings", { kept: "yes" });
  await fleet.setPolicy();
  await fleet.register("north");
  const [actors] = await fleet.module("followed", { 1: [settings] });
  await fleet.notify("followed", "1", "applied", ["north"]);
  await fleet.tick();
  await actors.upgradeOverStaleOwner(settings, settings);
  await fleet.forwardAudit("north");

  const [{ trace }] = fleet.logged("object repaired");
  const story = stack.logs.filter(({ json }) => json?.trace === trace);
  expect(story.map((line) => [line.function, line.json.message, line.json.cluster])).toEqual([
    ["audit-webhook", "audit events received", "north"],
    ["remediate", "hints received", "north"],
    ["remediate", "object repaired", "north"],
    ["remediate", "pass ended", "north"],
  ]);

  const watched = (await deploymentOf())
    .all("AWS::CloudWatch::Alarm")
    .filter(({ Namespace }) => Namespace === METRIC_NAMESPACE);
  const sources = (metrics) => new Set(metrics.map((metric) => JSON.stringify(metric)));
  expect(sources(stack.metrics.map(({ namespace, dimensions }) => [namespace, Object.entries(dimensions)]))).toEqual(
    sources(
      watched.map(({ Namespace, Dimensions }) => [Namespace, Dimensions.map(({ Name, Value }) => [Name, Value])]),
    ),
  );
  // These keep the scheduler's alarms quiet.
  const reported = stack.metrics.filter((metric) => metric.function === "schedule");
  expect(Object.fromEntries(reported.map(({ name, value }) => [name, value]))).toMatchObject({
    SchedulerRuns: 1,
    HaltedRollouts: 0,
    OverdueChecks: 0,
  });

  const looks = [
    ["status"],
    ["status", "north"],
    ["findings"],
    ["journal", "north"],
    ["rollout", "list"],
    ["report", "--file", "-"],
  ];
  for (const args of looks) expect(await stack.fleet(args, { as: "viewer" })).toMatchObject({ status: 0 });
  const { status, stderr } = await stack.fleet(["pause"], { as: "viewer" });
  // The SDK repeats a refused call if the clock has been moved, which it takes for skew.
  expect([...new Set(stack.refusals.splice(0))]).toEqual([expect.stringContaining("dynamodb:PutItem")]);
  expect(status).toBe(2);
  expect(stderr.trim().split("\n")).toEqual([expect.stringContaining("not authorized")]);
});

test("an event outlasts an outage of SNS, and then reaches a subscriber once", async () => {
  const { stack } = fleet;
  const [closedPort] = await freePorts(1);
  await fleet.setPolicy();
  const kubeconfig = kubeconfigText({ server: `https://${LOOPBACK}:${closedPort}` }, { token: "none" });
  await fleet.register("silent", { labels: { canary: "true" }, kubeconfig });
  await fleet.register("ready");
  const versions = keyDropped("settings");
  await leaveOrphans((await fleet.module("awaited", versions))[0], versions);
  await fleet.notify("awaited", "2", "applied", ["silent", "ready"]);
  await fleet.tick(HOUR);
  const received = async () => (await stack.events()).filter(({ rollout }) => rollout === "awaited@2");

  const endOutage = stack.onCall(({ service }) =>
    service === "sns" ? { status: 400, code: "KMSDisabled" } : undefined,
  );
  onTestFinished(endOutage);
  await expect(fleet.tick(5 * HOUR)).rejects.toThrow();
  expect(await received()).toEqual([]);
  endOutage();
  await fleet.tick(60);
  await fleet.tick(60);

  expect(await received()).toMatchObject([
    {
      version: 1,
      type: "stalled",
      message: expect.stringContaining("silent"),
      command: expect.stringMatching(/^fieldwarden fleet /),
    },
  ]);
  const [{ id, command }] = await received();
  expect((await stack.published("chatTopic")).filter((message) => message.id === id)).toMatchObject([
    {
      version: "1.0",
      source: "custom",
      content: { description: expect.stringContaining("silent"), nextSteps: [`Run \`${command}\``] },
    },
  ]);
  const { input } = stack.calls.findLast(({ service }) => service === "sns");
  expect(input.Subject).toMatch(/^Fieldwarden: stalled awaited@2/);
  expect(input).toMatchObject({
    "MessageAttributes.entry.2.Name": "type",
    "MessageAttributes.entry.2.Value.StringValue": "stalled",
  });
});

test("what connect prints for Flux and Argo CD lets each tell of a release, as its own cluster", async () => {
  const token = await fleet.register("gitops");
  const { files } = await fleet.json("connect", "gitops", "--token-file", fleet.file(token));
  const post = async (url, headers, body) => (await fleet.stack.post(new URL(url).pathname, { headers, body })).status;

  const [secret, provider] = loadAll(files["flux.yaml"]);
  const involvedObject = {
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    namespace: "flux-system",
    name: "apps",
  };
  const fluxEvent = JSON.stringify({ involvedObject, severity: "info", reason: "Progressing" });

  const { data } = load(files["argocd-notifications-cm.patch.yaml"]);
  const { stringData } = load(files["argocd-notifications-secret.patch.yaml"]);
  const { url, headers } = load(data["service.webhook.fieldwarden"]);
  const argoHeaders = headers.map(({ name, value }) => [
    name,
    value.replace(/\$([\w-]+)/, (_, key) => stringData[key]),
  ]);
  const metadata = { namespace: "argocd", name: "shop" };
  const argoEvent = load(data["template.fieldwarden"]).webhook.fieldwarden.body.replace(
    /{{\.app\.metadata\.(\w+)}}/g,
    (_, key) => metadata[key],
  );

  expect([
    await post(provider.spec.address, load(secret.stringData.headers), fluxEvent),
    await post(url, Object.fromEntries(argoHeaders), argoEvent),
    await post(url, {}, argoEvent),
  ]).toEqual([200, 200, 401]);
  await fleet.stack.idle();
  expect(fleet.logged("release changed")).toMatchObject([
    { cluster: "gitops", kind: "Kustomization", name: "apps" },
    { cluster: "gitops", kind: "Application", ...metadata },
  ]);
});
