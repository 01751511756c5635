// All the code that the simulation takes from the product. Whatever else it does goes through `fieldwarden fleet`.
export { addFleetCommands } from "../../../cli/fleet/command.ts";
export { permissionsOf } from "../../../infra/access/permissions.ts";
export { SIZES } from "../../../infra/service/sizes.ts";
export { ApiError, ClusterUnreachableError } from "../../../shared/cluster/kube-api.ts";
export { auditFilterFor, clusterOfToken, takeIn } from "../../../shared/fleet/intake/intake.ts";
export { takeInRelease } from "../../../shared/fleet/intake/release-webhook.ts";
export {
  BUCKET_PREFIXES,
  DEFAULT_JOURNAL_DAYS,
  MAX_RECEIVE_COUNT,
  PARTITIONS,
} from "../../../shared/fleet/model/deployment.ts";
export { fleetPolicySchema } from "../../../shared/fleet/model/fleet-policy.ts";
export { workItemSchema } from "../../../shared/fleet/model/work-schema.ts";
export { handleNotification } from "../../../shared/fleet/notify/handle-notification.ts";
export { readNotification } from "../../../shared/fleet/notify/read-notification.ts";
export { register } from "../../../shared/fleet/operate/clusters.ts";
export { MissingBlobError } from "../../../shared/fleet/ports.ts";
export { remediate } from "../../../shared/fleet/remediate/remediate.ts";
export { runSchedule } from "../../../shared/fleet/schedule/schedule.ts";
export { publish } from "../../../shared/fleet/store/releases.ts";
export { changeSettings } from "../../../shared/fleet/store/shared-state.ts";
export { Store } from "../../../shared/fleet/store/store.ts";
export { parseAuditBody } from "../../../shared/formats/audit/batch.ts";
export { InputError } from "../../../shared/formats/input-error.ts";
