import * as z from "zod";
import { objectRefSchema } from "./names.ts";
import { holdSchema } from "./settings.ts";
import { DAY, HOUR, type Instant } from "./time.ts";

/** Ways besides a token by which a cluster's audit events are known to be its own. */
export const SOURCE_KINDS = ["logGroup", "certificateSubject"] as const;
export type SourceKind = (typeof SOURCE_KINDS)[number];

export const clusterSchema = z.object({
  name: z.string(),
  labels: z.record(z.string(), z.string()),
  registeredAt: z.string(),
  /** Without one, the policy decides. */
  mode: z.enum(["observe", "enforce"]).optional(),
  holds: z.array(holdSchema),
  /** Hashes of its webhook tokens. One that has been replaced has an end. */
  tokens: z.array(z.object({ hash: z.string(), until: z.string().optional() })),
  logGroup: z.string().optional(),
  certificateSubject: z.string().optional(),
  /** Describes the stored kubeconfig, and `since` when that has been known. */
  credential: z.object({
    digest: z.string(),
    server: z.string(),
    kind: z.string(),
    since: z.string(),
    expiresAt: z.string().optional(),
  }),
  /** Of the kube-system namespace, pinned when the cluster first answers. */
  uid: z.string().optional(),
  /** The name under which fieldwarden's own writes are audited. */
  ownUser: z.string().optional(),
  unreachable: z
    .object({
      since: z.string(),
      failures: z.int(),
      reason: z.string(),
      retryAt: z.string(),
      /** The credential or the registration is at fault, so waiting does not help. */
      isRefused: z.boolean().optional(),
    })
    .optional(),
  /** The last repair that restarted pods, with the object's generation before it. */
  restart: z.object({ object: objectRefSchema, uid: z.string(), generation: z.int(), until: z.string() }).optional(),
  /** When an audit event was last kept, to within some minutes. */
  lastEventAt: z.string().optional(),
});
export type Cluster = z.output<typeof clusterSchema>;

const LONGEST_EXPIRY_WARNING_MS = 14 * DAY * 1000;

/** From the last quarter of its life, which is after Kyma and Cluster API have renewed theirs. */
export function expiresSoon({ credential: { since, expiresAt } }: Pick<Cluster, "credential">, now: Instant): boolean {
  if (!expiresAt) return false;
  const end = Date.parse(expiresAt);
  return (
    end - Date.parse(now) <= Math.min(Math.max(end - Date.parse(since), 4 * HOUR * 1000) / 4, LONGEST_EXPIRY_WARNING_MS)
  );
}
