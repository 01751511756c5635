// Two faults, each as the module versions and the history that make it.
import { expect } from "vitest";
import { APPLIER } from "../../../dev/actors.ts";

function deployment(version, { pod = {}, container = {} } = {}) {
  const labels = { app: "web" };
  const containers = [{ name: "app", image: `web:${version}`, ...container }];
  const template = { metadata: { labels }, spec: { containers, ...pod } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "web" },
    spec: { selector: { matchLabels: labels }, template },
  };
}

const withVolume = deployment("1", {
  pod: { volumes: [{ name: "certs", secret: { secretName: "certs" } }] },
  container: { volumeMounts: [{ name: "certs", mountPath: "/certs" }] },
});

/** Its repair is one write. */
export const orphanedVolume = {
  versions: { 1: withVolume, 2: deployment("2") },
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

/** Under an applier that replaces whole objects. Its repair sets a value, and hands it over in a second write. */
export const missedChange = {
  versions: { 1: deployment("1"), 2: deployment("1", { container: { securityContext: { runAsUser: 0 } } }) },
  writes: 2,
  cause(actors) {
    return actors.create(this.versions[1], APPLIER);
  },
  isThere: (live) => live.spec.template.spec.containers[0].securityContext?.runAsUser !== 0,
  async expectMended(actors) {
    const { managedFields } = (await actors.get(this.versions[2])).metadata;
    expect(managedFields.map(({ manager }) => manager)).toEqual([APPLIER]);
  },
};
