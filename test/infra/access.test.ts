// That each role allows enough is shown by the pipeline tests, where the local stack enforces it. Here: no more.
import { describe, expect, test } from "vitest";
import { authorityOf } from "../../dev/local-stack/authority.ts";
import { allows } from "../../dev/local-stack/policies.ts";
import { FUNCTIONS, KUBECONFIG_CONTEXT_KEY, OUTPUTS } from "../../shared/fleet/model/deployment.ts";
import { deploymentOf } from "./deployment.ts";
import { EVERY_SETTING } from "./every-setting.ts";

const plain = await deploymentOf();
const full = await deploymentOf(EVERY_SETTING);
const EVERYONE = [...FUNCTIONS, "operator", "viewer"];

function whoMay(deployment, action, input) {
  const refusalOf = authorityOf(deployment.template, deployment.definitions);
  const [service, operation] = action.split(":");
  const where = { TableName: deployment.outputs[OUTPUTS.table], Bucket: deployment.outputs[OUTPUTS.bucket] };
  return EVERYONE.filter((caller) => !refusalOf({ caller, service, operation, input: { ...where, ...input } }));
}

const [EARLIER_KEY] = EVERY_SETTING.earlierEncryptionKeyArns;
const whoHas = (access, deployment = full) =>
  EVERYONE.filter((caller) => allows(deployment.statements[caller], access));
const throughS3 = (region) => ({ "kms:ViaService": [`s3.${region}.amazonaws.com`] });
const item = (partition) => ({ Key: { pk: { S: partition }, sk: { S: "any" } } });

describe("kubeconfigs", () => {
  test("in Secrets Manager, only remediate reads them, and no other secret", () => {
    const SecretId = "fieldwarden/Fieldwarden/kubeconfig/north";
    expect(whoMay(plain, "secretsmanager:GetSecretValue", { SecretId })).toEqual(["remediate"]);
    expect(whoMay(plain, "secretsmanager:PutSecretValue", { SecretId })).toEqual(["operator"]);
    expect(whoMay(plain, "secretsmanager:GetSecretValue", { SecretId: "payments/database" })).toEqual([]);
  });

  test("in the table, only remediate reads and unseals them", () => {
    const KeyId = EVERY_SETTING.encryptionKeyArn;
    const EncryptionContext = { [KUBECONFIG_CONTEXT_KEY]: "north" };
    expect(whoMay(full, "dynamodb:GetItem", item("kubeconfig#north"))).toEqual(["remediate"]);
    expect(whoMay(full, "kms:Decrypt", { KeyId, EncryptionContext })).toEqual(["remediate"]);
    expect(whoMay(full, "kms:GenerateDataKey", { KeyId, EncryptionContext })).toEqual(["operator"]);
    expect(whoMay(full, "kms:Decrypt", { KeyId })).toEqual([]);
  });

  test("an earlier key unseals, and seals nothing more", () => {
    const request = { KeyId: EARLIER_KEY, EncryptionContext: { [KUBECONFIG_CONTEXT_KEY]: "north" } };
    expect(whoMay(full, "kms:Decrypt", request)).toEqual(["remediate"]);
    expect(whoMay(full, "kms:GenerateDataKey", request)).toEqual([]);
  });

  test("only remediate assumes roles, and only those listed", () => {
    const role = (name) => ({ RoleArn: `arn:aws:iam::111111111111:role/${name}` });
    expect(whoMay(full, "sts:AssumeRole", role("fieldwarden-north"))).toEqual(["remediate"]);
    expect(whoMay(full, "sts:AssumeRole", role("administrator"))).toEqual([]);
    expect(whoMay(plain, "sts:AssumeRole", role("fieldwarden-north"))).toEqual([]);
  });
});

test.each([
  ["change the policy or lift a pause", "dynamodb:PutItem", item("settings#"), ["operator"]],
  ["record a decision", "dynamodb:PutItem", item("decision#"), ["operator"]],
  ["delete a decision", "dynamodb:DeleteItem", item("decision#"), []],
  ["scan the table", "dynamodb:Scan", {}, []],
  ["read before-images, which hold Secret values", "s3:GetObject", { Key: "journal/north/1" }, ["remediate"]],
  ["delete from the archive", "s3:DeleteObject", { Key: "archive/1" }, []],
  ["read a listed bucket", "s3:GetObject", { Bucket: "releases", Key: "shop.yaml" }, ["notify"]],
  ["read another bucket", "s3:GetObject", { Bucket: "payroll", Key: "shop.yaml" }, []],
  ["read the registry credentials", "secretsmanager:GetSecretValue", { SecretId: "pull-credentials" }, ["notify"]],
  ["take work", "sqs:ReceiveMessage", { QueueUrl: full.outputs[OUTPUTS.workQueueUrl] }, ["remediate"]],
  ["publish events", "sns:Publish", { TopicArn: full.outputs.FieldwardenEventTopicArn }, ["schedule"]],
  ["publish to the alarm topic", "sns:Publish", { TopicArn: EVERY_SETTING.alarmTopicArn }, []],
  ["read a pre-flight's manifest", "s3:GetObject", { Key: "preflight/1/request.json.gz" }, ["remediate", "operator"]],
  ["give a cluster's verdict", "dynamodb:PutItem", item("preflight#1"), ["remediate"]],
  ["purge dead work", "sqs:PurgeQueue", { QueueUrl: full.outputs[OUTPUTS.workDeadLettersUrl] }, ["operator"]],
  [
    "purge dead notifications",
    "sqs:PurgeQueue",
    { QueueUrl: full.outputs[OUTPUTS.notificationDeadLettersUrl] },
    ["operator"],
  ],
  ["purge live work", "sqs:PurgeQueue", { QueueUrl: full.outputs[OUTPUTS.workQueueUrl] }, []],
])("who may %s", (_, action, input, expected) => {
  expect(whoMay(full, action, input)).toEqual(expected);
});

test("what an earlier key encrypted in the bucket stays readable, and nothing new is encrypted with it", () => {
  const use = (action, resource) => whoHas({ action, resource, context: throughS3("us-east-1") });
  expect(use("kms:Decrypt", EARLIER_KEY)).toEqual(use("kms:Decrypt", EVERY_SETTING.encryptionKeyArn));
  expect(use("kms:Decrypt", EARLIER_KEY)).toEqual(expect.arrayContaining(["remediate", "operator"]));
  expect(use("kms:GenerateDataKey", EARLIER_KEY)).toEqual([]);
});

test("a manifest bucket's key is used through S3 in that key's region", () => {
  const access = { action: "kms:Decrypt", resource: EVERY_SETTING.manifestBuckets[1].encryptionKeyArn };
  expect(whoHas({ ...access, context: throughS3("eu-west-1") })).toEqual(["notify"]);
  expect(whoHas(access)).toEqual([]);
});

test("notify may pull from an allowed ECR registry, and from no other", () => {
  const token = { action: "ecr:GetAuthorizationToken", resource: "*" };
  const pull = (account) => ({
    action: "ecr:GetDownloadUrlForLayer",
    resource: `arn:aws:ecr:eu-west-1:${account}:repository/modules/shop`,
  });
  expect([whoHas(token), whoHas(pull("111111111111"))]).toEqual([["notify"], ["notify"]]);
  expect([whoHas(token, plain), whoHas(pull("222222222222"))]).toEqual([[], []]);
});

test("remediate cannot queue work for itself", () => {
  const senders = whoMay(plain, "sqs:SendMessageBatch", { QueueUrl: plain.outputs[OUTPUTS.workQueueUrl] });
  expect(senders).toEqual(["audit-webhook", "cloudwatch-logs", "notify", "schedule", "operator"]);
});

test("the function that runs charts may do nothing, knows nothing of the stack, and is invoked by remediate alone", () => {
  const { ref, properties } = full.functions.render;
  expect(full.statements.render).toEqual([{ Effect: "Deny", Action: "*", Resource: "*" }]);
  expect([Object.keys(properties.Environment.Variables), properties.VpcConfig]).toEqual([
    ["FIELDWARDEN_HELM"],
    undefined,
  ]);
  expect(whoMay(full, "lambda:InvokeFunction", { FunctionName: ref })).toEqual(["remediate"]);
});

test("a viewer can only read", () => {
  const actions = full.statements.viewer.flatMap(({ Action }) => Action);
  expect(actions.filter((action) => !/:(Get|Query|Describe|Decrypt)/.test(action))).toEqual([]);
});

test("each function has a role of its own, with no policy from outside the template", () => {
  expect(new Set(full.definitions.map(({ roleArn }) => roleArn)).size).toBe(full.definitions.length);
  expect(full.all("AWS::IAM::Role").flatMap((role) => role.ManagedPolicyArns ?? [])).toEqual([]);
});

test("what is acknowledged to cdk-nag is true: actions are named, and only two things need any resource", () => {
  const statements = Object.values(full.statements)
    .flat()
    .filter(({ Effect }) => Effect === "Allow");
  const onAnything = statements.filter(({ Resource }) => [Resource].flat().includes("*"));
  expect(statements.flatMap(({ Action }) => Action).filter((action) => action.includes("*"))).toEqual([]);
  expect(onAnything.flatMap(({ Action }) => Action).filter((action) => !action.startsWith("ec2:"))).toEqual([
    "ecr:GetAuthorizationToken",
  ]);
});
