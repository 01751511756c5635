// Mistakes that would otherwise show halfway through a deployment, or not until the first event.
import { Arn, ArnFormat, Duration, Token } from "aws-cdk-lib";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import * as z from "zod";
import { isHostPattern } from "../shared/registry/allow-list.ts";
import type { FieldwardenProps } from "./props.ts";

/** A value that only CloudFormation knows cannot be checked here. */
function text(isValid: RegExp | ((value: string) => boolean), expected: string): z.ZodType<string> {
  const holds = (value: string): boolean => (isValid instanceof RegExp ? isValid.test(value) : isValid(value));
  return z.string().refine((value) => Token.isUnresolved(value) || holds(value), {
    error: ({ input }) => `${JSON.stringify(input)} is not ${expected}`,
  });
}

function wholeNumber(least: number, most: number): z.ZodType<number> {
  const holds = (value: number): boolean => Number.isInteger(value) && value >= least && value <= most;
  return z.number().refine((value) => Token.isUnresolved(value) || holds(value), {
    error: ({ input }) => `${input} is not a whole number from ${least} to ${most}`,
  });
}

/** Tells a construct from a name or an ARN by a member that its interface has. */
function construct(kind: string, member: string): z.ZodType {
  return z.custom((value) => typeof value === "object" && value !== null && member in value, `expected an ${kind}`);
}

function isWholeDays(value: unknown): boolean {
  if (!(value instanceof Duration) || value.isUnresolved()) return false;
  const days = value.toDays({ integral: false });
  return Number.isInteger(days) && days >= 1;
}

const days = z.custom(isWholeDays, "expected a Duration of one or more whole days");
const bucket = construct("IBucket", "bucketArn");
const topic = construct("ITopic", "topicArn");
const certificate = construct("ICertificate", "certificateArn");
const key = construct("IKey", "keyArn").refine(
  (each) => !(each instanceof Object && "aliasName" in each),
  "give the key itself: IAM grants nothing on an alias",
);

const propsSchema = z
  .strictObject({
    fleetName: text(/^[A-Za-z0-9-]{1,50}$/, "1 to 50 letters, digits and hyphens"),
    network: z.strictObject({
      vpc: construct("IVpc", "vpcId"),
      subnets: z.looseObject({}).optional(),
      securityGroups: z.array(construct("ISecurityGroup", "securityGroupId")).min(1).max(5).optional(),
    }),
    encryptionKey: key,
    earlierEncryptionKeys: z.array(key),
    deletionProtection: z.boolean(),
    kubeconfigStore: z.enum(["secrets-manager", "table"]),
    assumableRoleArns: z.array(text(/^arn:[\w-]+:iam::(\d{12}|\*):role\/[\w+=,.@/*-]+$/, "the ARN of a role")),
    eksLogGroups: z.array(
      z.object({ logGroupName: text(/^\/aws\/eks\/[\w-]+\/cluster$/, "of the form /aws/eks/CLUSTER/cluster") }),
    ),
    webhookDomain: z.strictObject({
      domainName: text(/^([a-z0-9-]+\.)+[a-z0-9-]+$/, "a domain name in lower case"),
      certificate,
      trustStore: z.strictObject({ bucket, key: z.string().min(1), version: z.string().optional() }).optional(),
      ownershipCertificate: certificate.optional(),
      keepDefaultEndpoint: z.boolean().optional(),
    }),
    webhookRequestsPerSecond: wholeNumber(1, 10_000),
    allowedHosts: z.array(text(isHostPattern, "a host, host:port or *.domain")),
    manifestBuckets: z.array(bucket),
    registrySecret: construct("ISecret", "secretArn"),
    notificationTopics: z.array(topic.refine((each) => !(each as { fifo?: boolean }).fifo, "must not be FIFO")),
    notificationEvents: z.array(
      z.strictObject({
        pattern: z.looseObject({}).refine((pattern) => Object.keys(pattern).length > 0, "must not be empty"),
        eventBus: construct("IEventBus", "eventBusArn").optional(),
      }),
    ),
    concurrency: wholeNumber(2, 1000),
    retention: z.strictObject({ archive: days, journal: days, logs: z.enum(RetentionDays) }).partial(),
    alarmTopic: topic,
    slack: z.strictObject({
      workspaceId: text(/^[0-9A-Z]+$/, "a workspace's id, such as T0123ABCD"),
      channelId: text(/^[0-9A-Z]+$/, "a channel's id, such as C0123ABCD"),
    }),
    runbookUrl: text(/^https?:\/\/[^\s#]+$/, "a URL without a fragment"),
  } satisfies Record<keyof FieldwardenProps, z.ZodType>)
  .partial();

export function describeIssues({ issues }: z.ZodError): string[] {
  return issues.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
}

/** Returns every problem, each led by the prop that has it. */
export function problemsOf(props: FieldwardenProps, region: string): string[] {
  const { error } = propsSchema.safeParse(props);
  if (error) return describeIssues(error);
  const regional = {
    encryptionKey: props.encryptionKey?.keyArn,
    alarmTopic: props.alarmTopic?.topicArn,
    "webhookDomain.certificate": props.webhookDomain?.certificate.certificateArn,
  };
  return Object.entries(regional)
    .filter(([, arn]) => arn !== undefined && isInAnotherRegion(arn, region))
    .map(([name]) => `${name}: must be in the stack's region, ${region}`);
}

function isInAnotherRegion(arn: string, region: string): boolean {
  if (Token.isUnresolved(arn) || Token.isUnresolved(region)) return false;
  return Arn.split(arn, ArnFormat.SLASH_RESOURCE_NAME).region !== region;
}
