// Two faults, each as the module versions and the history that make it.
import { expect } from "vitest";
import { APPLIER } from "../../../dev/actors.ts";

function deployment(version, { pod = {}, container = {}, spec = {} } = {}) {
  const labels = { app: "web" };
  const containers = [{ name: "app", image: `web:${version}`, ...container }];
  const template = { metadata: { labels }, spec: { containers, ...pod } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "web" },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

const withVolume = deployment("1", {
  pod: { volumes: [{ name: "certs", secret: { secretName: "certs" } }] },
  container: { volumeMounts: [{ name: "certs", mountPath: "/certs" }] },
});

/** Its repair is one write. */
export const orphanedVolume = {
  versions: { 1: withVolume, 2: deployment("2") },
  phase: "applied",
  writes: 1,
  cause(actors) {
    return actors.upgradeOverStaleOwner(this.versions[1], this.versions[2]);
  },
  isThere: (live) => live.spec.template.spec.volumes !== undefined,
  async expectMended(actors) {
    const live = await actors.get(this.versions[2]);
    expect(live.spec.template.spec.containers[0].volumeMounts).toBeUndefined();
    const reapplied = await actors.apply(this.versions[2]);
    expect(reapplied.metadata.resourceVersion).toBe(live.metadata.resourceVersion);
  },
};

/** Its repair sets a value, and then hands it to the applier in a second write. */
export const blockedStrategy = {
  versions: { 1: deployment("1"), 2: deployment("1", { spec: { strategy: { type: "Recreate" } } }) },
  phase: "failing",
  writes: 2,
  async cause(actors) {
    await actors.apply(this.versions[1]);
    await expect(actors.apply(this.versions[2])).rejects.toThrow("rollingUpdate");
  },
  isThere: (live) => live.spec.strategy.rollingUpdate !== undefined,
  async expectMended(actors) {
    const upgraded = await actors.apply(this.versions[2], { force: false });
    expect(upgraded.metadata.managedFields.map(({ manager }) => manager)).toEqual([APPLIER]);
  },
};
