// What IAM asks of each call, after the Service Authorization Reference.
import { basename } from "node:path";
import type { AwsCall } from "./aws-call.ts";
import type { Access } from "./policies.ts";
import { arnOf, REGION } from "./template.ts";

/** What the answer depends on, besides the call. */
export interface Surroundings {
  partitionKey: string;
  /** The customer's key that encrypts a table, a bucket or a topic, by that one's ARN. */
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
    case "sns": {
      const resource = String(input.TopicArn);
      return [
        { action, resource },
        ...throughService(service, surroundings.keys.get(resource), "GenerateDataKey", "Decrypt"),
      ];
    }
    case "s3":
      return forBucket(call, surroundings);
    case "dynamodb":
      return forTable(call, surroundings);
    case "secretsmanager":
      return forSecret(call);
    case "kms":
      return [{ action, resource: keyOf(input), context: encryptionContextOf(input) }];
    case "sts":
      return operation === "GetCallerIdentity" ? [] : [{ action, resource: String(input.RoleArn) }];
    case "lambda":
      return [{ action, resource: arnOf(service, `function:${input.FunctionName}`) }];
    case "cloudformation":
      return [{ action, resource: arnOf(service, `stack/${input.StackName}/local`) }];
    default:
      return [{ action, resource: "*" }];
  }
}

/** A ciphertext names its own key. moto's begins with the key's id. */
function keyOf({ KeyId, CiphertextBlob }: Input): string {
  return String(KeyId ?? arnOf("kms", `key/${Buffer.from(String(CiphertextBlob), "base64").subarray(0, 36)}`));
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
  const table = arnOf("dynamodb", `table/${input.TableName}`);
  const resource = input.IndexName ? `${table}/index/${input.IndexName}` : table;
  const context = { "dynamodb:LeadingKeys": leadingKeysOf(input, partitionKey) };
  return [
    { action: `dynamodb:${operation}`, resource, context },
    ...throughService("dynamodb", keys.get(table), "Decrypt"),
  ];
}

function leadingKeysOf(request: Input, partitionKey: string): string[] {
  const item = (request.Key ?? request.Item) as Item | undefined;
  if (item) return [String(item[partitionKey]?.S)];
  if (!request.KeyConditionExpression) return [];
  // A key condition starts with the partition key's equality.
  const placeholder = /=\s*(:\w+)/.exec(String(request.KeyConditionExpression))?.[1] ?? "";
  return [String((request.ExpressionAttributeValues as Item)[placeholder]?.S)];
}
