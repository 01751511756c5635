// How an Application and its objects name each other.
import { dig, type Json, listAt, textAt } from "../../basics/json.ts";
import { groupOf, type KubeObject, type ObjectRef } from "../../fields/object.ts";

export const PREFIX = "argocd.argoproj.io";
export const APPLICATIONS = { group: "argoproj.io", kind: "Application" };

/** A tracking id is `APP:GROUP/KIND:NAMESPACE/NAME`. Before version 3, a label tracked objects by default. */
export function applicationOf({
  apiVersion,
  kind,
  metadata: { name, namespace, labels = {}, annotations = {} },
}: KubeObject): string | undefined {
  const id = annotations[`${PREFIX}/tracking-id`];
  if (id === undefined) return labels[`${PREFIX}/instance`] ?? labels["app.kubernetes.io/instance"];
  const [, application, type, place, tracked] = /^([^:]+):([^:]*):([^/]*)\/(.*)$/.exec(id) ?? [];
  const isOwn = type === `${groupOf(apiVersion)}/${kind}` && tracked === name && (!namespace || place === namespace);
  return isOwn ? application : undefined;
}

export const hasTrackingId = ({ metadata }: KubeObject): boolean =>
  metadata.annotations?.[`${PREFIX}/tracking-id`] !== undefined;

/** Only a tracking id can show that. Which label tracks is a setting, so no label's absence proves anything. */
export const isAnothers = (application: KubeObject, object: KubeObject): boolean =>
  hasTrackingId(object) && applicationOf(object) !== trackedName(application);

/** Where Argo CD itself runs, and keeps its settings and projects. */
export const controlNamespaceOf = (application: KubeObject): string =>
  textAt(application, "status", "controllerNamespace") ?? application.metadata.namespace ?? "";

/** An Application outside Argo CD's own namespace is known as `NAMESPACE_NAME`. */
export function trackedName(application: KubeObject): string {
  const { name, namespace } = application.metadata;
  return controlNamespaceOf(application) === namespace ? name : `${namespace}_${name}`;
}

/** As the command `argocd` takes it. */
export const qualifiedName = (application: KubeObject): string => trackedName(application).replace("_", "/");

export function isForThisCluster(application: KubeObject): boolean {
  const [server, name] = ["server", "name"].map((key) => textAt(application, "spec", "destination", key));
  return application.seenByLogin !== undefined || server === "https://kubernetes.default.svc" || name === "in-cluster";
}

/** `entry` is an item of `status.resources`, or of a sync's result. */
export function refIn(entry: Json): ObjectRef {
  const text = (key: string): string | undefined => textAt(entry, key) || undefined;
  const apiVersion = [text("group"), text("version")].filter(Boolean).join("/");
  return { apiVersion, kind: text("kind") ?? "", namespace: text("namespace"), name: text("name") ?? "" };
}

export const resourcesOf = (application: KubeObject): Json[] => listAt(application, "status", "resources");

/** With several sources, their revisions in order. */
export const revisionIn = (sync: Json | undefined): string | undefined =>
  textAt(sync, "revision") ?? (listAt(sync, "revisions").join() || undefined);

/** A sync that failed is history once the Application is in sync with another revision, as after a revert. */
export function lastOperationOf({ status }: KubeObject): Json | undefined {
  const [operation, sync] = [dig(status, "operationState"), dig(status, "sync")];
  const isReverted = dig(sync, "status") === "Synced" && revisionIn(sync) !== revisionIn(dig(operation, "syncResult"));
  return hasFailed(operation) && isReverted ? undefined : operation;
}

export const hasFailed = (operation: Json | undefined): boolean =>
  ["Failed", "Error"].includes(textAt(operation, "phase") ?? "");

export function automationOf(application: KubeObject | undefined): Json | undefined {
  const automated = dig(application, "spec", "syncPolicy", "automated") ?? undefined;
  return dig(automated, "enabled") === false ? undefined : automated;
}

/** An Application that the user's login has shown, and that was found to deploy to this cluster. */
export const seenByLogin = (application: KubeObject, isOnHub: boolean): KubeObject => ({
  ...application,
  seenByLogin: { isOnHub },
});

export const isOnHub = (application: KubeObject): boolean => dig(application, "seenByLogin", "isOnHub") === true;
