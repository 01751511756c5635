// The requests with which a sync writes one object. Argo CD runs kubectl's own code.

import { dig } from "../../basics/json.ts";
import { mainEntriesOf, usesApply } from "../../fields/entries.ts";
import type { KubeObject } from "../../fields/object.ts";
import type { Deployer, Method, Told } from "../applier.ts";
import { withoutMasks } from "../masked.ts";
import { clientSideApplyRequests } from "../requests/client-side-apply.ts";
import { createRequest, type Folding, type Requests, serverSideRequests } from "../requests/requests.ts";
import { PREFIX } from "./application.ts";
import { isArgoHook } from "./hooks.ts";
import { withLiveWhereIgnored } from "./ignored.ts";
import { optionsOn, syncOptionsOf } from "./options.ts";
import { isInSync } from "./out-of-sync.ts";

export const MANAGER = "argocd-controller";
/** Its program's name, under which it replaces objects and reconciles RBAC. */
export const PROGRAM = "argocd-application-controller";

/** `usual` is how the object has been applied so far, which counts only if the Application cannot be seen. */
export function methodFor(told: Told, manifest: KubeObject, usual: Method): Method {
  const own = optionsOn(manifest);
  if (own.includes("ServerSideApply=false")) return "three-way";
  if ([...own, ...syncOptionsOf(told)].includes("ServerSideApply=true")) return "server-side";
  return told.config ? "three-way" : usual;
}

/** What it sends for `manifest`. */
export function adapt(deployer: Deployer, manifest: KubeObject, live: KubeObject | undefined): KubeObject {
  const { config } = deployer;
  const unmasked = withoutMasks(deployer, manifest, live);
  const respects = syncOptionsOf(deployer).includes("RespectIgnoreDifferences=true") && !isArgoHook(manifest);
  return config && live && respects ? withLiveWhereIgnored(config, unmasked, live) : unmasked;
}

export function requests(deployer: Deployer, coming: KubeObject, live: KubeObject | undefined): Requests {
  const options = syncOptionsOf(deployer);
  const own = [...optionsOn(coming), ...optionsOn(live)];
  // `Force=true` among the Application's options does nothing.
  const forces = own.includes("Force=true") || deployer.options?.recreates === true;
  const all = [...options, ...own].includes("Replace=true")
    ? replacing(coming, forces)
    : applying(deployer, coming, live, forces);
  const isSkipped =
    options.includes("ApplyOutOfSyncOnly=true") && live && !isArgoHook(coming) && isInSync(deployer, coming, live);
  return isSkipped ? { create: all.create, update: () => undefined } : all;
}

function replacing({ kind }: KubeObject, forces: boolean): Requests {
  // To delete one of these would take all that is in it along.
  const isSpared = kind === "Namespace" || kind === "CustomResourceDefinition";
  return {
    create: (coming) => createRequest(PROGRAM, coming),
    update({ live, coming }) {
      const { resourceVersion } = live.metadata;
      return {
        method: "replace",
        body: { ...coming, metadata: { resourceVersion, ...coming.metadata } },
        manager: PROGRAM,
      };
    },
    recreates: forces && !isSpared ? "always" : undefined,
  };
}

function applying(deployer: Deployer, coming: KubeObject, live: KubeObject | undefined, forces: boolean): Requests {
  // It runs `kubectl auth reconcile` first, which makes a binding anew to give it another role.
  const isRebound =
    live?.roleRef !== undefined && coming.apiVersion === "rbac.authorization.k8s.io/v1" && !isAsBound(live, coming);
  const recreates = isRebound ? "always" : undefined;
  if (deployer.method !== "server-side")
    return { ...clientSideApplyRequests(MANAGER, false), recreates: recreates ?? (forces ? "if-invalid" : undefined) };
  const refusal =
    'Argo CD stops with "--force cannot be used with --server-side". Take Force off, or add Replace=true to have the object made anew.';
  return {
    ...serverSideRequests(MANAGER, true, migration(deployer)),
    recreates,
    refusal: forces ? refusal : undefined,
  };
}

const isAsBound = (live: KubeObject, coming: KubeObject): boolean =>
  ["kind", "name"].every((key) => dig(live, "roleRef", key) === dig(coming, "roleRef", key));

/** Before a server-side apply it takes over kubectl's client-side entry. It does not take over its own. */
function migration(deployer: Deployer): Folding | undefined {
  if (syncOptionsOf(deployer).includes("ClientSideApplyMigration=false")) return undefined;
  const annotations = deployer.config?.source.metadata.annotations;
  const former = annotations?.[`${PREFIX}/client-side-apply-migration-manager`] || "kubectl-client-side-apply";
  return {
    when: "before",
    entriesOf: (live) => mainEntriesOf(live).filter((entry) => entry.manager === former && !usesApply(entry)),
  };
}
