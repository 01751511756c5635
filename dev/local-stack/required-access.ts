// What IAM asks of each call, after the Service Authorization Reference.
import { basename } from "node:path";
import type { AwsCall } from "./aws-call.ts";
import type { Access } from "./policies.ts";
import { arnOf, REGION } from "./template.ts";

/** What the answer depends on, besides the call. */
export interface Surroundings {
  partitionKey: string;
  /** The customer's key that encrypts a table or a bucket, by that one's ARN. */
  keys: Map<string, string | undefined>;
}

type Input = AwsCall["input"];
type Item = Record<string, { S?: string } | undefined>;

export function requiredAccess(call: AwsCall, surroundings: Surroundings): Access[] {
  const { service, operation, input } = call;
  const action = `${service}:${operation}`;
  switch (service) {
    case "sqs":
      return [{ action: action.replace(/Batch$/, ""), resource: arnOf(service, basename(String(input.QueueUrl))) }];
    case "s3":
      return forBucket(call, surroundings);
    case "dynamodb":
      return forTable(call, surroundings);
    case "secretsmanager":
      return forSecret(call);
    case "kms":
      return [{ action, resource: String(input.KeyId), context: encryptionContextOf(input) }];
    case "sts":
      return operation === "GetCallerIdentity" ? [] : [{ action, resource: String(input.RoleArn) }];
    case "cloudformation":
      return [{ action, resource: arnOf(service, `stack/${input.StackName}/local`) }];
    default:
      return [{ action, resource: "*" }];
  }
}

function encryptionContextOf({ EncryptionContext = {} }: Input): Access["context"] {
  const pairs = Object.entries(EncryptionContext as Record<string, string>);
  return Object.fromEntries(pairs.map(([name, value]) => [`kms:EncryptionContext:${name}`, [value]]));
}

/** A service uses a customer's key with the caller's rights. */
function throughService(service: string, key: string | undefined, ...operations: string[]): Access[] {
  if (key === undefined) return [];
  const context = { "kms:ViaService": [`${service}.${REGION}.amazonaws.com`] };
  return operations.map((operation) => ({ action: `kms:${operation}`, resource: key, context }));
}

function forBucket({ operation, input, status }: AwsCall, { keys }: Surroundings): Access[] {
  const bucket = `arn:aws:s3:::${input.Bucket}`;
  const resource = `${bucket}/${input.Key}`;
  const key = keys.get(bucket);
  const list = { action: "s3:ListBucket", resource: bucket };
  const read = { action: "s3:GetObject", resource };
  switch (operation) {
    case "ListObjectsV2":
    case "HeadBucket":
      return [{ ...list, context: { "s3:prefix": [String(input.Prefix ?? "")] } }];
    case "GetObject":
    case "HeadObject":
      return [read, ...(status === 404 ? [list] : throughService("s3", key, "Decrypt"))];
    case "PutObject":
      return [
        { action: "s3:PutObject", resource },
        ...(input.IfMatch ? [read] : []),
        // With a bucket key, S3 decrypts that key on the writer's behalf.
        ...throughService("s3", key, "GenerateDataKey", "Decrypt"),
      ];
    default:
      return [{ action: `s3:${operation}`, resource }];
  }
}

function forSecret({ operation, input }: AwsCall): Access[] {
  const id = String(input.SecretId ?? input.Name);
  const resource = id.startsWith("arn:") ? id : arnOf("secretsmanager", `secret:${id}-AbCdEf`);
  const operations = input.Tags ? [operation, "TagResource"] : [operation];
  return operations.map((each) => ({ action: `secretsmanager:${each}`, resource }));
}

function forTable({ operation, input }: AwsCall, { partitionKey, keys }: Surroundings): Access[] {
  return itemRequestsOf(operation, input).flatMap(([itemOperation, request]) => {
    const table = arnOf("dynamodb", `table/${request.TableName}`);
    const resource = request.IndexName ? `${table}/index/${request.IndexName}` : table;
    const context = { "dynamodb:LeadingKeys": leadingKeysOf(request, partitionKey) };
    return [
      { action: `dynamodb:${itemOperation}`, resource, context },
      ...throughService("dynamodb", keys.get(table), "Decrypt"),
    ];
  });
}

/** A transaction has no action of its own: each of its parts is checked as the plain call would be. */
function itemRequestsOf(operation: string, input: Input): [operation: string, request: Input][] {
  if (input.TransactItems) {
    const parts = (input.TransactItems as Record<string, Input>[]).flatMap((part) => Object.entries(part));
    return parts.map(([verb, request]) => [`${verb}Item`, request]);
  }
  if (!input.RequestItems) return [[operation, input]];
  const tables = Object.entries(input.RequestItems as Record<string, { Keys: Item[] } | Record<string, Input>[]>);
  return tables.flatMap(([TableName, batch]) => {
    const requests = Array.isArray(batch) ? batch.flatMap(Object.values) : batch.Keys.map((Key) => ({ Key }));
    return requests.map((request): [string, Input] => [operation, { ...request, TableName }]);
  });
}

function leadingKeysOf(request: Input, partitionKey: string): string[] {
  const item = (request.Key ?? request.Item) as Item | undefined;
  if (item) return [String(item[partitionKey]?.S)];
  if (!request.KeyConditionExpression) return [];
  // A key condition starts with the partition key's equality.
  const placeholder = /=\s*(:\w+)/.exec(String(request.KeyConditionExpression))?.[1] ?? "";
  return [String((request.ExpressionAttributeValues as Item)[placeholder]?.S)];
}
