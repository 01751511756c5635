// Reads and checks everything that a command is given, before any cluster is touched.

import { helm } from "../../shared/appliers/helm/helm.ts";
import type { JsonObject } from "../../shared/basics/json.ts";
import type { Target } from "../../shared/cluster/resources.ts";
import type { Manifests, PassRequest, Scope } from "../../shared/engine/pass-request.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { ObservedWrite } from "../../shared/ownership/observed-write.ts";
import { DEFAULT_POLICY, type Policy } from "../../shared/ownership/policy/policy.ts";
import type { ReadOptions } from "../input/manifest-files.ts";
import { type ComingVersion, readComing } from "./coming.ts";
import type { DirectOptions } from "./options.ts";

/** Enough to see a fight, and a bound on memory however long the log. */
const WRITES_KEPT_PER_MANAGER = 8;

export interface Inputs extends Pick<PassRequest, "policy" | "helmRelease" | "writes" | "deployerConfig"> {
  targets: Target[];
  manifests: Pick<Manifests, "current" | "previous">;
  coming: ComingVersion | undefined;
  warnings: string[];
}

export async function readInputs(
  objects: string[],
  options: DirectOptions,
  reading: ReadOptions = {},
): Promise<Inputs> {
  const { filename = [], previous = [], upgradeTo = [], values = [], auditLog, policy, helmRelease } = options;
  const targets = objects.map(parseTarget);
  if (targets.length > 0 && (options.selector || options.allNamespaces)) {
    throw new Error("objects that are named cannot also be chosen with --selector or --all-namespaces");
  }
  if (helmRelease && filename.length + upgradeTo.length === 0 && (options.selector || options.allNamespaces)) {
    throw new Error("--helm-release names the objects to check, so leave out --selector and --all-namespaces");
  }
  if (options.fromRelease && !options.command && !(helmRelease && upgradeTo.length > 0)) {
    throw new Error("--from-release needs the release that takes the objects: --helm-release, and its --upgrade-to");
  }
  if (options.argocd && upgradeTo.length > 0)
    throw new Error("for a coming version, --argocd gives way to the command: -- argocd app sync NAME");
  const paths = [...filename, ...previous, ...upgradeTo, ...values, auditLog, policy, options.baseline];
  if (paths.filter((path) => path === "-").length > 1) {
    throw new Error("standard input (-) can be given only once");
  }
  const warnings: string[] = [];
  const onLeftOut = (message: string): void => void (warnings.includes(message) || warnings.push(message));
  const how: ReadOptions = { chart: { release: helmRelease, namespace: options.namespace }, onLeftOut, ...reading };
  const deployerConfig: JsonObject[] = [];
  const current = await readAll(filename, { ...how, onConfig: (document) => deployerConfig.push(document) });
  return {
    targets,
    helmRelease,
    policy: await readPolicy(options),
    deployerConfig: current && deployerConfig,
    manifests: { current, previous: await readAll(previous, how) },
    coming: await readComing(options, { onLeftOut }),
    writes: auditLog ? await readWrites(auditLog, warnings) : [],
    warnings,
  };
}

export function scopeOf(
  { targets, manifests, coming, helmRelease }: Inputs,
  { selector, allNamespaces }: DirectOptions,
  namespace: string,
): Scope {
  if (targets.length > 0) return { of: "objects", targets };
  if (manifests.current || coming) return { of: "manifests", selector };
  if (helmRelease) return { of: "release", release: { deployer: helm.deployer, ...helmRelease } };
  return { of: "cluster", namespace: allNamespaces ? undefined : namespace, selector };
}

/** `deployment/web`, `deploy/web`, `deployments.apps/web`, `deployments.v1.apps/web` or `deploy/shop/web`. */
export function parseTarget(text: string): Target {
  const [, type, group, namespace, name] =
    /^([A-Za-z0-9-]+)(?:\.v\d\w*(?=[./]))?(?:\.([^/]*))?(?:\/([a-z0-9-]+))?\/([^/]+)$/.exec(text) ?? [];
  if (!type || !name) throw new Error(`${JSON.stringify(text)} is not KIND/NAME, such as deployment/web`);
  return { type, group, namespace, name };
}

async function readAll(paths: string[], how: ReadOptions): Promise<KubeObject[] | undefined> {
  return paths.length === 0 ? undefined : (await import("../input/manifest-files.ts")).readManifests(paths, how);
}

/** Flags add to the file's stale managers, and replace its appliers. */
export async function readPolicy(options: DirectOptions): Promise<Policy> {
  const file = options.policy ? await readPolicyFile(options.policy) : DEFAULT_POLICY;
  const appliers = options.applier ?? file.appliers;
  const stale = [...file.stale, ...(options.stale ?? [])];
  const both = appliers.find((name) => stale.includes(name));
  if (both) throw new Error(`${both} cannot be both an applier and stale`);
  return { ...file, appliers, stale, revertEdits: options.revertEdits || file.revertEdits };
}

async function readPolicyFile(path: string): Promise<Policy> {
  const { readYamlFile } = await import("../input/policy-file.ts");
  return readYamlFile(path, (await import("../../shared/ownership/policy/policy-schema.ts")).policySchema);
}

async function readWrites(path: string, warnings: string[]): Promise<Inputs["writes"]> {
  const log = (await import("../input/audit-log.ts")).readAuditLog(path);
  const histories = new Map<string, { target: Target; writes: ObservedWrite[] }>();
  for await (const { target, verb, user, write } of log) {
    const key = JSON.stringify([target.group, target.type, target.namespace, target.name]);
    const writes = histories.get(key)?.writes ?? [];
    const own = writes.filter(({ manager }) => manager === write.manager);
    const forgotten = own.length < WRITES_KEPT_PER_MANAGER ? undefined : own[0];
    if (verb === "delete") histories.delete(key);
    else histories.set(key, { target, writes: [...writes.filter((each) => each !== forgotten), { ...write, user }] });
  }
  if (log.counts.malformed > 0)
    warnings.push(`${path}: ${log.counts.malformed} of ${log.counts.events} events cannot be read, and are skipped`);
  const inOrder = (a: ObservedWrite, b: ObservedWrite): number => Date.parse(a.at) - Date.parse(b.at);
  return [...histories.values()].map(({ target, writes }) => ({ target, writes: writes.toSorted(inOrder) }));
}
