// One native event, and the shapes in which each platform delivers it.
import { gzipSync } from "node:zlib";

export function auditEvent(overrides = {}) {
  return {
    level: "Metadata",
    auditID: "6f1c0a52-0d1e-4c6b-9a57-3d2f4b8e7c10",
    stage: "ResponseComplete",
    requestURI: "/apis/apps/v1/namespaces/shop/deployments/web?fieldManager=kubectl-edit",
    verb: "patch",
    user: { username: "operator", groups: ["system:authenticated"] },
    userAgent: "kubectl/v1.34.1 (linux/amd64)",
    objectRef: { resource: "deployments", namespace: "shop", name: "web", apiGroup: "apps", apiVersion: "v1" },
    responseStatus: { metadata: {}, code: 200 },
    requestReceivedTimestamp: "2026-03-01T10:00:00.100000Z",
    stageTimestamp: "2026-03-01T10:00:00.250000Z",
    ...overrides,
  };
}

export const eventList = (...items) => ({ kind: "EventList", apiVersion: "audit.k8s.io/v1", metadata: {}, items });

export function gkeEntry(event, { cluster = "prod-1", code = 0, labels = {} } = {}) {
  const { apiGroup, namespace, resource, name, subresource } = event.objectRef;
  const place = namespace ? ["namespaces", namespace] : [];
  return {
    insertId: event.auditID,
    labels,
    protoPayload: {
      "@type": "type.googleapis.com/google.cloud.audit.AuditLog",
      authenticationInfo: { principalEmail: event.user.username },
      methodName: `io.k8s.${apiGroup || "core"}.v1.${resource}.${event.verb}`,
      requestMetadata: { callerSuppliedUserAgent: event.userAgent },
      resourceName: [apiGroup || "core", "v1", ...place, resource, name, subresource].filter(Boolean).join("/"),
      request: event.requestObject,
      response: event.responseObject,
      serviceName: "k8s.io",
      status: code ? { code } : {},
    },
    resource: { type: "k8s_cluster", labels: { cluster_name: cluster, location: "europe-west1", project_id: "p" } },
    timestamp: event.stageTimestamp,
  };
}

export function pubSubPush(entry) {
  const data = Buffer.from(JSON.stringify(entry)).toString("base64");
  return { message: { data, messageId: "1", attributes: {} }, subscription: "projects/p/subscriptions/fieldwarden" };
}

const AKS_RESOURCE = "/SUBSCRIPTIONS/1/RESOURCEGROUPS/G/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/PROD-1";

export function aksRecord(event, category = "kube-audit-admin") {
  return { category, resourceId: AKS_RESOURCE, properties: { log: JSON.stringify(event), stream: "stdout" } };
}

/** As `az monitor log-analytics query` prints a row: dynamic columns are JSON text. */
export function aksRow(event) {
  return {
    _ResourceId: AKS_RESOURCE.toLowerCase(),
    Stage: event.stage,
    Verb: event.verb,
    RequestUri: event.requestURI,
    User: JSON.stringify(event.user),
    UserAgent: event.userAgent,
    ObjectRef: JSON.stringify(event.objectRef),
    ResponseStatus: JSON.stringify(event.responseStatus),
    ResponseObject: "skipped-too-big-size-object",
    StageReceivedTime: event.stageTimestamp,
  };
}

export function gardenerEvent(event, shoot = "prod-1") {
  return { ...event, annotations: { "shoot.gardener.cloud/name": shoot, "seed.gardener.cloud/name": "seed-1" } };
}

export function cloudWatchData(messages, overrides = {}) {
  const payload = {
    messageType: "DATA_MESSAGE",
    owner: "123456789012",
    logGroup: "/aws/eks/prod-1/cluster",
    logStream: "kube-apiserver-audit-0a1b2c",
    subscriptionFilters: ["fieldwarden"],
    logEvents: messages.map((message, id) => ({
      id: String(id),
      timestamp: 1772359200000,
      message: typeof message === "string" ? message : JSON.stringify(message),
    })),
    ...overrides,
  };
  return gzipSync(JSON.stringify(payload)).toString("base64");
}
