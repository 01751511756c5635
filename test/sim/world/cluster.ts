// One simulated cluster: its API as the fleet sees it, its audit log, and a controller for its Deployments.
import { isDeepStrictEqual } from "node:util";
import { ApiServer, keyAt, keyOf, RESOURCES } from "./api-server.ts";
import type { Clock } from "./clock.ts";
import type { Network } from "./network.ts";
import { ClusterUnreachableError } from "./product.ts";

export const OWN_USER = "fieldwarden";

/** A change that fieldwarden made. */
export interface Write {
  cluster: Cluster;
  at: number;
  before;
  after;
}

export class Cluster {
  readonly name: string;
  registeredAs: string;
  readonly server: ApiServer;
  readonly writes: Write[] = [];
  /** The events that have not been forwarded. */
  readonly auditLog: object[] = [];
  /** What its deployers last applied, by `keyOf`. This is the truth about which version runs. */
  readonly declared = new Map<string, object>();
  isDown = false;
  /** Says whether a Deployment's pod is available. Without it, statuses stay as they are. */
  podsRun: ((deployment) => boolean) | undefined = () => true;
  onWrite: (write: Write) => void = () => {};
  readonly #clock: Clock;
  readonly #network: Network;

  constructor(name: string, clock: Clock, network: Network) {
    this.name = name;
    this.registeredAs = name;
    this.server = new ApiServer(name, clock);
    this.#clock = clock;
    this.#network = network;
    this.addNamespace("kube-system");
  }

  get time(): string {
    return new Date(this.#clock.now).toISOString();
  }

  addNamespace(name: string): void {
    this.server.put({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  }

  /** Stores the object and logs the event. */
  write(object, { manager, user = manager, verb = "patch" }) {
    const stored = this.server.put(object);
    const { namespace, name } = stored.metadata;
    const objectRef = {
      apiGroup: stored.apiVersion.replace(/\/?v1$/, ""),
      resource: `${stored.kind.toLowerCase()}s`,
      namespace,
      name,
    };
    const requestURI = `/${objectRef.resource}/${name}?fieldManager=${manager}`;
    const event = {
      verb,
      user: { username: user },
      objectRef,
      requestURI,
      responseObject: { metadata: stored.metadata },
    };
    this.auditLog.push({ ...event, stage: "ResponseComplete", stageTimestamp: this.time });
    this.reconcile();
    return this.server.get(keyOf(stored));
  }

  /** The controller looks at every Deployment. */
  reconcile(): void {
    for (const each of this.podsRun ? this.server.all("Deployment") : []) this.reportPods(each, this.podsRun(each));
  }

  /** A Deployment has one pod, which is replaced when its template changes, unless it is paused or scaled to zero. */
  reportPods(deployment, isAvailable: boolean, { restarts = 0 } = {}): void {
    const { namespace, name, generation, uid } = deployment.metadata;
    const { template, replicas = 1, paused } = deployment.spec;
    const key = `Pod ${namespace}/${name}-pod`;
    const isCurrent = (pod): boolean => isDeepStrictEqual(pod?.spec, template.spec);
    if (replicas === 0 || (this.server.get(key) && !isCurrent(this.server.get(key)) && !paused))
      this.server.delete(key);
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid, controller: true }];
    const creationTimestamp = `${this.time.slice(0, 19)}Z`;
    const metadata = { ...template.metadata, namespace, name: `${name}-pod`, creationTimestamp, ownerReferences };
    const pod = this.server.get(key) ?? { apiVersion: "v1", kind: "Pod", metadata, spec: template.spec };
    const restartCount = (pod.status?.containerStatuses[0].restartCount ?? 0) + restarts;
    const conditions = [{ type: "Ready", status: isAvailable ? "True" : "False" }];
    if (replicas > 0)
      this.server.put({ ...pod, status: { phase: "Running", conditions, containerStatuses: [{ restartCount }] } });

    const availableReplicas = isAvailable ? replicas : 0;
    const counts = { replicas, updatedReplicas: isCurrent(pod) ? replicas : 0, availableReplicas };
    const status = { observedGeneration: generation, ...counts, unavailableReplicas: replicas - availableReplicas };
    this.server.put({ ...deployment, status });
  }

  /** As `kubectl delete pods --all` does. */
  replacePods(): void {
    for (const pod of this.server.all("Pod")) this.server.delete(keyOf(pod));
    this.reconcile();
  }

  /** The `KubeApi` port. */
  api() {
    const { server } = this;
    const call = (operation: string, target: string, effect: () => unknown) => {
      const request = {
        service: "cluster",
        operation,
        target: `${this.name} ${target}`,
        isWrite: operation === "patch",
      };
      return this.#network.call(request, () => {
        if (this.isDown) throw new ClusterUnreachableError("network", `cannot reach ${this.name}: connection refused`);
        return effect();
      });
    };
    return {
      catalogue: async () => ({ resources: RESOURCES, unavailable: [] }),
      get: (address) => call("get", keyAt(address), () => server.get(keyAt(address))),
      list: (resource, options) => call("list", resource.kind, () => server.list(resource, options)),
      dryRunApply: (address, manifest, manager) =>
        call("dry run", keyAt(address), () => server.dryRunApply(keyAt(address), manifest, manager)),
      dryRunCreate: (address, object) => call("dry run", keyAt(address), () => object),
      patch: (address, patch, { dryRun, manager }) =>
        call(dryRun ? "dry run" : "patch", keyAt(address), () => {
          const after = server.patched(keyAt(address), patch);
          return dryRun ? after : this.#commit(after, manager);
        }),
      send: (_method, path) => call("review", path, () => ({ status: { userInfo: { username: OWN_USER } } })),
    };
  }

  #commit(patched, manager: string) {
    const before = this.server.get(keyOf(patched));
    const after = this.server.put(patched);
    const write = { cluster: this, at: this.#clock.now, before, after };
    this.writes.push(write);
    this.onWrite(write);
    this.write(after, { manager, user: OWN_USER });
    return after;
  }
}
