// The construct's props as plain JSON, for those who deploy from the checkout. The construct checks the values.
import * as z from "zod";
import { describeIssues } from "../check-props.ts";

const names = z.array(z.string());
const arn = (service: string): z.ZodString =>
  z.string().regex(new RegExp(`^arn:[\\w-]+:${service}:[\\w-]+:\\d{12}:.`), `expected an ARN of ${service}`);
const keyArn = arn("kms").includes(":key/", "expected the ARN of a key, not of an alias");

const settingsSchema = z
  .strictObject({
    stackName: z.string(),
    fleetName: z.string(),
    network: z.strictObject({ vpcId: z.string(), subnetIds: names.min(1), securityGroupIds: names.optional() }),
    encryptionKeyArn: keyArn,
    earlierEncryptionKeyArns: z.array(keyArn),
    deletionProtection: z.boolean(),
    kubeconfigStore: z.enum(["secrets-manager", "table"]),
    assumableRoleArns: names,
    eksLogGroups: names,
    webhookDomain: z.strictObject({
      domainName: z.string(),
      certificateArn: arn("acm"),
      trustStore: z.strictObject({ bucket: z.string(), key: z.string(), version: z.string().optional() }).optional(),
      ownershipCertificateArn: arn("acm").optional(),
      keepDefaultEndpoint: z.boolean().optional(),
    }),
    webhookRequestsPerSecond: z.number(),
    allowedHosts: names,
    manifestBuckets: z.array(z.union([z.string(), z.strictObject({ name: z.string(), encryptionKeyArn: keyArn })])),
    registrySecretName: z.string(),
    notificationTopicArns: z.array(arn("sns")),
    notificationEvents: z.array(
      z.strictObject({ pattern: z.record(z.string(), z.unknown()), eventBusName: z.string().optional() }),
    ),
    concurrency: z.number(),
    retention: z.strictObject({ archiveDays: z.int().min(1), journalDays: z.int().min(1), logDays: z.int() }).partial(),
    alarmTopicArn: arn("sns"),
    slack: z.strictObject({ workspaceId: z.string(), channelId: z.string() }),
    runbookUrl: z.string(),
  })
  .partial();

export type Settings = z.infer<typeof settingsSchema>;

/** `context` is an object when it comes from cdk.json, and its text when it comes from `--context`. */
export function parseSettings(context: unknown = {}): Settings {
  const { data, error } = settingsSchema.safeParse(typeof context === "string" ? JSON.parse(context) : context);
  if (error) throw new Error(describeIssues(error).join("; "));
  return data;
}
