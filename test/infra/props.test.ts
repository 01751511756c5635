import { App, CfnParameter, Duration, Stack, Validations } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { Alias, Key } from "aws-cdk-lib/aws-kms";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { Topic } from "aws-cdk-lib/aws-sns";
import RECOMMENDED_FLAGS from "aws-cdk-lib/recommended-feature-flags.json" with { type: "json" };
import { AwsSolutionsChecks } from "cdk-nag";
import { describe, expect, test } from "vitest";
import { parseSettings } from "../../infra/app/settings.ts";
import { createStack } from "../../infra/app/stack.ts";
import { Fieldwarden } from "../../infra/index.ts";
import { EVERY_SETTING } from "./every-setting.ts";

const newStack = (app = new App()) => new Stack(app, "Host", { env: { account: "000000000000", region: "us-east-1" } });
const certificateIn = (stack, region) =>
  Certificate.fromCertificateArn(stack, "Certificate", `arn:aws:acm:${region}:000000000000:certificate/1`);

test.each([
  ["concurrency: 1 is not a whole number from 2 to 1000", () => ({ concurrency: 1 })],
  ['Unrecognized key: "concurency"', () => ({ concurency: 5 })],
  ['fleetName: "my fleet" is not', () => ({ fleetName: "my fleet" })],
  ['allowedHosts.1: "example.com/team" is not', () => ({ allowedHosts: ["example.com", "example.com/team"] })],
  ['assumableRoleArns.0: "*" is not the ARN of a role', () => ({ assumableRoleArns: ["*"] })],
  [
    "retention.journal: expected a Duration of one or more whole days",
    () => ({ retention: { journal: Duration.hours(36) } }),
  ],
  ["alarmTopic: expected an ITopic", () => ({ alarmTopic: "arn:aws:sns:us-east-1:000000000000:on-call" })],
  ["notificationEvents.0.pattern: must not be empty", () => ({ notificationEvents: [{ pattern: {} }] })],
  [
    "notificationTopics.0: must not be FIFO",
    (stack) => ({ notificationTopics: [new Topic(stack, "T", { fifo: true })] }),
  ],
  [
    "encryptionKey: give the key itself",
    (stack) => ({ encryptionKey: Alias.fromAliasName(stack, "Key", "alias/fleet") }),
  ],
  [
    "webhookDomain.certificate: expected an ICertificate",
    () => ({ webhookDomain: { domainName: "audit.example.com" } }),
  ],
  [
    "webhookDomain.certificate: must be in the stack's region",
    (stack) => ({ webhookDomain: { domainName: "audit.example.com", certificate: certificateIn(stack, "eu-west-1") } }),
  ],
  [
    'eksLogGroups.0.logGroupName: "/aws/lambda/other" is not of the form',
    (stack) => ({ eksLogGroups: [LogGroup.fromLogGroupName(stack, "Logs", "/aws/lambda/other")] }),
  ],
])("refuses at synthesis: %s", (message, propsIn) => {
  const stack = newStack();
  expect(() => new Fieldwarden(stack, "Fleet", propsIn(stack))).toThrow(`Host/Fleet: ${message}`);
});

test("refuses a second fleet in one stack", () => {
  const stack = newStack();
  new Fieldwarden(stack, "First");
  expect(() => new Fieldwarden(stack, "Second", { fleetName: "second" })).toThrow("already has Host/First");
});

test("takes resources from another stack, and values that only CloudFormation knows", () => {
  const app = new App();
  const shared = new Stack(app, "Shared", { env: { account: "000000000000", region: "us-east-1" } });
  const stack = newStack(app);
  new Fieldwarden(stack, "Fleet", {
    network: { vpc: new Vpc(shared, "Vpc") },
    encryptionKey: new Key(shared, "Key"),
    alarmTopic: new Topic(shared, "Topic"),
    manifestBuckets: [new Bucket(shared, "Releases")],
    concurrency: new CfnParameter(stack, "Concurrency", { type: "Number" }).valueAsNumber,
    webhookDomain: {
      domainName: "audit.example.com",
      certificate: certificateIn(stack, "us-east-1"),
      keepDefaultEndpoint: true,
    },
  });

  const template = Template.fromStack(stack);
  template.hasResourceProperties("AWS::Lambda::EventSourceMapping", {
    ScalingConfig: { MaximumConcurrency: { Ref: "Concurrency" } },
  });
  template.hasResourceProperties("AWS::ApiGatewayV2::Api", { DisableExecuteApiEndpoint: false });
  template.resourceCountIs("AWS::KMS::Key", 0);
});

describe("settings", () => {
  test("come as an object or as its text", () => {
    expect(parseSettings(JSON.stringify(EVERY_SETTING))).toEqual(EVERY_SETTING);
  });

  test.each([
    [{ alarmTopic: "on-call" }, 'Unrecognized key: "alarmTopic"'],
    [{ alarmTopicArn: "on-call" }, "alarmTopicArn: expected an ARN of sns"],
    [{ network: { vpcId: "vpc-1" } }, "network.subnetIds:"],
  ])("%j is refused by name", (settings, message) => {
    expect(() => parseSettings(settings)).toThrow(message);
  });
});

describe("cdk-nag's AWS Solutions pack, and CDK's own validation of the template", () => {
  function appWith(settings, flags = {}) {
    const app = new App({ context: { ...flags, "@aws-cdk/core:validateAgainstDefaultRules": true } });
    Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
    return { app, stack: createStack(app, settings) };
  }

  test.each([
    ["no setting", {}, {}],
    ["every setting", EVERY_SETTING, {}],
    ["the feature flags of a new app", EVERY_SETTING, RECOMMENDED_FLAGS],
  ])("pass with %s", (_, settings, flags) => {
    expect(appWith(settings, flags).app.synth().stacks).toHaveLength(1);
  });

  test("what the construct acknowledges does not excuse its neighbours", () => {
    const { app, stack } = appWith({});
    new Bucket(stack, "Unlogged", { enforceSSL: true });
    expect(() => app.synth()).toThrow(/Unlogged.*AwsSolutions-S1/s);
  });
});
