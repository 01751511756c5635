// Each row is what the samples of one soak find, in order, and what then has come of the change.
import { expect, test } from "vitest";
import { afterSample } from "../../../shared/fleet/model/sample.ts";
import { baselineOf, lastPodsOf, sampleSeconds } from "../../../shared/fleet/model/soak.ts";
import { after, MINUTE } from "../../../shared/fleet/model/time.ts";
import { NOW } from "./scenery.ts";

const soakSeconds = 10 * MINUTE;
const labels = { app: "web" };
const metadata = { namespace: "shop", name: "web", generation: 1 };
const template = { metadata: { labels }, spec: {} };

function deployment({ wanted = 4, ready = wanted, updated = wanted, restarts = 0, observedGeneration = 1, paused }) {
  const counts = { replicas: wanted, updatedReplicas: updated, availableReplicas: ready };
  const spec = { replicas: wanted, paused, selector: { matchLabels: labels }, template };
  const status = { conditions: [{ type: "Ready", status: "True" }], containerStatuses: [{ restartCount: restarts }] };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { labels, uid: "new", creationTimestamp: NOW }, status };
  const object = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec,
    status: { observedGeneration, ...counts },
  };
  return { objects: [object], pods: updated > 0 ? [pod] : [], unread: new Map() };
}

function cronJob({ began = -MINUTE, succeeded = began }) {
  const status = { lastScheduleTime: after(NOW, began), lastSuccessfulTime: after(NOW, succeeded) };
  const object = {
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata,
    spec: { jobTemplate: { spec: { template } } },
    status,
  };
  return { objects: [object], pods: [], unread: new Map() };
}

/** The last of `sights` lasts for as long as samples are taken, up to an hour. */
function outcomeOf(sceneOf, path, sights) {
  const before = baselineOf(sceneOf({}).objects[0]);
  const changes = [{ id: "abc", isStaged: true, paths: [path], restartsPods: true, outcome: "soaking" }];
  const times = { at: NOW, until: after(NOW, soakSeconds), sampleAt: after(NOW, sampleSeconds(soakSeconds)) };
  let soak = {
    object: before.object,
    ...times,
    changes,
    watched: [{ ...before, updated: 0 }],
    lastPods: lastPodsOf([]),
  };
  for (let index = 0; soak.sampleAt < after(NOW, 60 * MINUTE); index++) {
    const sampled = afterSample(soak, sceneOf(sights[index] ?? sights.at(-1)), { now: soak.sampleAt, soakSeconds });
    if (sampled.lost.length > 0) return "regressed";
    soak = sampled.soak;
  }
  const [{ outcome, why }] = soak.changes;
  return why ? `${outcome}: ${why}` : outcome;
}

const restarting = [1, 2, 3, 4, 5, 6].map((restarts) => ({ restarts }));

test.each([
  ["new pods that stay ready", [{}], /^passed/],
  ["a slow start", [{ ready: 3, updated: 1 }, { ready: 3, updated: 2 }, { ready: 3, updated: 3 }, {}], /^passed/],
  ["an autoscaler's new pods, which are starting", [{}, {}, { wanted: 8, ready: 4 }], /^passed/],
  ["one bad sample, at the end of the soak", [{}, {}, {}, { ready: 2 }, {}], /^passed/],
  ["a rollout that is stuck on its first new pod", [{ ready: 3, updated: 1 }], /^regressed/],
  ["pods that fail just before the end", [{}, {}, {}, { ready: 0 }], /^regressed/],
  ["pods that are ready at each sample, and restart in between", restarting, /^regressed/],
  ["a pause", [{ paused: true, updated: 0 }], /^unproven.*is paused/],
  ["a status that never catches up", [{ observedGeneration: 0 }], /^unproven.*not caught up/],
  ["a scaling to zero", [{ wanted: 0 }], /^unproven.*scaled to zero/],
])("a Deployment with %s", (_what, sights, outcome) => {
  expect(outcomeOf(deployment, ".spec.template.spec.volumes", sights)).toMatch(outcome);
});

test.each([
  ["has not run", [{}], /^unproven.*not had a successful run/],
  ["runs after the soak, and succeeds", [{}, {}, {}, {}, {}, { began: 12 * MINUTE }], /^passed/],
  ["runs after the soak, and fails", [{}, {}, {}, {}, {}, { began: 12 * MINUTE, succeeded: -MINUTE }], /^regressed/],
])("a CronJob that %s", (_what, sights, outcome) => {
  expect(outcomeOf(cronJob, ".spec.jobTemplate.spec.template.spec.volumes", sights)).toMatch(outcome);
});
