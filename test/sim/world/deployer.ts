// Puts objects into a simulated cluster as a history of deployments would have left them.
import { gzipSync } from "node:zlib";
import { keyOf } from "./api-server.ts";
import type { Cluster } from "./cluster.ts";
import { contains, entryOf } from "./owners.ts";

export const APPLIER = "module-applier";
export const STALE_MANAGER = "kubectl-client-side-apply";
/** Among the values in each of Helm's records, as a password would be. */
export const SECRET_VALUE = "hunter2-in-the-values";

/** The writers of one namespace. Its methods have the names of those of dev/actors.ts, which uses a real server. */
export class Deployer {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly #revisions: { version: string; objects: object[]; serverSide: boolean }[] = [];
  readonly #release: string;

  constructor(cluster: Cluster, namespace: string, release = namespace) {
    this.#release = release;
    this.cluster = cluster;
    this.namespace = namespace;
    cluster.addNamespace(namespace);
  }

  get(manifest) {
    return this.cluster.server.get(keyOf(this.#placed(manifest)));
  }

  delete(manifest): void {
    this.cluster.server.delete(keyOf(this.#placed(manifest)));
    this.cluster.declared.delete(keyOf(this.#placed(manifest)));
  }

  /** The object is as `manifest` says, and `manager` owns all of it. */
  create(manifest, manager = STALE_MANAGER) {
    const owners = [entryOf(manager, "Update", manifest, this.cluster.time)];
    return this.#write(this.#placed(manifest), owners, { manager, verb: "create" });
  }

  /**
   * If a stale manager holds the object, and it has all that `manifest` declares, it keeps its values.
   * Otherwise it is replaced by `manifest`, and is the applier's alone. Neither takes a merge.
   */
  apply(raw, { manager = APPLIER, serverSide = true } = {}) {
    const manifest = this.#placed(raw);
    const live = this.get(manifest);
    const own = live?.metadata.managedFields.find((entry) => entry.manager === manager);
    const { metadata: _marks, ...content } = manifest;
    const others = contains(live, content) ? live.metadata.managedFields.filter((entry) => entry !== own) : [];
    const values = others.length > 0 ? live : { ...manifest, ...(live?.status && { status: live.status }) };
    const metadata = { ...live?.metadata, ...manifest.metadata };
    if (live?.metadata.annotations) metadata.annotations = { ...live.metadata.annotations, ...metadata.annotations };
    this.cluster.declared.set(keyOf(manifest), manifest);
    const owners = [
      entryOf(manager, serverSide ? "Apply" : "Update", manifest, own?.time ?? this.cluster.time),
      ...others,
    ];
    return this.#write({ ...values, metadata }, owners, { manager });
  }

  /** Leaves what `to` has dropped as an orphan of the stale manager. */
  upgradeOverStaleOwner(from, to, manager = APPLIER) {
    this.create(from);
    this.apply(from, { manager });
    return this.apply(to, { manager });
  }

  /** A revision of its Helm release: an install, an upgrade or a rollback. */
  helm(version: string, objects: object[], { serverSide = true } = {}): void {
    const { namespace } = this;
    const annotations = { "meta.helm.sh/release-name": this.#release, "meta.helm.sh/release-namespace": namespace };
    const labels = { "app.kubernetes.io/managed-by": "Helm" };
    for (const object of objects) {
      this.apply({ ...object, metadata: { ...object.metadata, labels, annotations } }, { manager: "helm", serverSide });
    }
    const revision = this.#revisions.push({ version, objects, serverSide });
    if (revision > 1) this.#writeRecord(revision - 1, "superseded");
    this.#writeRecord(revision, "deployed");
  }

  /** A revision that fails before it changes any object. */
  helmFails(version: string, objects: object[]): void {
    this.#writeRecord(this.#revisions.push({ ...this.#revisions.at(-1), version, objects }), "failed");
  }

  #writeRecord(revision: number, status: string): void {
    const { namespace, cluster } = this;
    const { version, objects, serverSide } = this.#revisions[revision - 1];
    const release = {
      name: this.#release,
      namespace,
      version: revision,
      info: { status, last_deployed: cluster.time },
      chart: { metadata: { name: namespace, version } },
      config: { password: SECRET_VALUE },
      manifest: objects.map((object) => `---\n${JSON.stringify(object)}\n`).join(""),
      apply_method: serverSide ? "ssa" : "csa",
    };
    const labels = { owner: "helm", name: this.#release, status, version: String(revision) };
    const record = {
      apiVersion: "v1",
      kind: "Secret",
      type: "helm.sh/release.v1",
      metadata: { name: `sh.helm.release.v1.${this.#release}.v${revision}`, namespace, labels },
      data: { release: btoa(gzipSync(JSON.stringify(release)).toString("base64")) },
    };
    this.#write(record, [entryOf("helm", "Update", record, cluster.time)], { manager: "helm", verb: "update" });
  }

  #write(object, managedFields, request) {
    return this.cluster.write({ ...object, metadata: { ...object.metadata, managedFields } }, request);
  }

  #placed(manifest) {
    return { ...manifest, metadata: { ...manifest.metadata, namespace: this.namespace } };
  }
}
