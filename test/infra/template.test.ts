import { describe, expect, test } from "vitest";
import { FUNCTIONS, OUTPUTS } from "../../shared/fleet/model/deployment.ts";
import { deploymentOf } from "./deployment.ts";
import { EVERY_SETTING } from "./every-setting.ts";

const plain = await deploymentOf();
const full = await deploymentOf(EVERY_SETTING);

function expiries(deployment) {
  const [{ LifecycleConfiguration }] = deployment.all("AWS::S3::Bucket");
  const expiring = LifecycleConfiguration.Rules.filter((rule) => rule.ExpirationInDays);
  return Object.fromEntries(expiring.map((rule) => [rule.Prefix, rule.ExpirationInDays]));
}

describe("state", () => {
  test.each(["AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::KMS::Key"])(
    "%s outlives the stack, unless its first deployment fails",
    (type) => {
      expect(Object.values(plain.raw.Resources).filter(({ Type }) => Type === type)).toMatchObject([
        { DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Retain" },
      ]);
    },
  );

  test("can be taken back to a point in time", () => {
    const [table] = plain.all("AWS::DynamoDB::Table");
    const [bucket] = plain.all("AWS::S3::Bucket");
    expect(table.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled).toBe(true);
    expect(table.DeletionProtectionEnabled).toBe(true);
    expect(full.all("AWS::DynamoDB::Table")[0].DeletionProtectionEnabled).toBe(false);
    expect(bucket.VersioningConfiguration.Status).toBe("Enabled");
  });

  test.each([
    ["a new key", plain, plain.template.all("AWS::KMS::Key")[0].arn],
    ["the given key", full, EVERY_SETTING.encryptionKeyArn],
  ])("is encrypted with %s", (_, deployment, key) => {
    const [{ SSESpecification }] = deployment.all("AWS::DynamoDB::Table");
    const [{ BucketEncryption }] = deployment.all("AWS::S3::Bucket");
    const events = deployment.template
      .all("AWS::SNS::Topic")
      .find(({ arn }) => arn === deployment.outputs.FieldwardenEventTopicArn);
    expect(SSESpecification.KMSMasterKeyId).toBe(key);
    expect(events.properties.KmsMasterKeyId).toBe(key);
    expect(BucketEncryption.ServerSideEncryptionConfiguration[0].ServerSideEncryptionByDefault.KMSMasterKeyID).toBe(
      key,
    );
  });

  test("manifests never expire, and images outlast their journal entries", () => {
    expect(expiries(plain)).toEqual({ "archive/": 30, "journal/": 91, "preflight/": 1 });
    expect(expiries(full)).toEqual({ "archive/": 7, "journal/": 366, "preflight/": 1 });
    expect(full.functions.remediate.properties.Environment.Variables.FIELDWARDEN_JOURNAL_DAYS).toBe("365");
  });

  test("every log group has the chosen retention", () => {
    expect(full.all("AWS::Logs::LogGroup").map((group) => group.RetentionInDays)).toEqual(Array(6).fill(14));
  });
});

describe("queues", () => {
  test.each([
    ["-work.fifo", "-work-dead-letters.fifo", "remediate"],
    ["-notifications", "-notification-dead-letters", "notify"],
  ])("%s follows Lambda's rules", (name, deadLetterName, consumer) => {
    const { arn, properties: queue } = plain.queue(name);
    const deadLetters = plain.queue(deadLetterName);
    const { ref, properties: handler } = plain.functions[consumer];
    const mapping = plain.all("AWS::Lambda::EventSourceMapping").find((each) => each.EventSourceArn === arn);

    expect(mapping).toMatchObject({
      FunctionName: ref,
      BatchSize: 1,
      FunctionResponseTypes: ["ReportBatchItemFailures"],
    });
    expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * handler.Timeout);
    expect(queue.RedrivePolicy.deadLetterTargetArn).toBe(deadLetters.arn);
    expect(queue.RedrivePolicy.maxReceiveCount).toBeGreaterThanOrEqual(5);
    expect(deadLetters.properties.MessageRetentionPeriod).toBeGreaterThan(queue.MessageRetentionPeriod);
  });

  test("work is ordered by cluster at high throughput, and never deduplicated by content", () => {
    const { properties } = plain.queue("-work.fifo");
    expect(properties).toMatchObject({ DeduplicationScope: "messageGroup", FifoThroughputLimit: "perMessageGroupId" });
    expect(properties.ContentBasedDeduplication).toBeFalsy();
  });

  test("concurrency caps the consumer of the work queue", () => {
    const mappings = full.all("AWS::Lambda::EventSourceMapping");
    const { ScalingConfig } = mappings.find(({ FunctionName }) => FunctionName === full.functions.remediate.ref);
    expect(ScalingConfig.MaximumConcurrency).toBe(300);
  });

  test("the given topic and events reach the notification queue, and may send to it", () => {
    const { arn, ref } = full.queue("-notifications");
    const rule = full.all("AWS::Events::Rule").find(({ EventPattern }) => EventPattern);
    const policy = full.all("AWS::SQS::QueuePolicy").find(({ Queues }) => Queues.includes(ref));
    const senders = policy.PolicyDocument.Statement.filter(({ Effect }) => Effect === "Allow");

    const [here, abroad] = EVERY_SETTING.notificationTopicArns;
    const deadLetterTargetArn = full.queue("-notification-dead-letters").arn;

    expect(full.all("AWS::SNS::Subscription")).toMatchObject([
      { TopicArn: here, Endpoint: arn, RedrivePolicy: { deadLetterTargetArn } },
      { TopicArn: abroad, Endpoint: arn, Region: "eu-west-1", RedrivePolicy: null },
    ]);
    expect(rule).toMatchObject({ EventBusName: "platform", Targets: [{ Arn: arn }] });
    expect(senders.map(({ Principal }) => Principal.Service).sort()).toEqual([
      "events.amazonaws.com",
      "sns.amazonaws.com",
      "sns.amazonaws.com",
    ]);
    for (const { Condition } of senders) expect(Condition.ArnEquals).toHaveProperty(["aws:SourceArn"]);
  });
});

describe("functions", () => {
  test("all run Node 24, on arm64 unless they need Helm's layer", () => {
    const { render, ...others } = plain.functions;
    expect(Object.keys(others)).toEqual(FUNCTIONS);
    for (const { properties } of Object.values(others)) {
      expect(properties).toMatchObject({ Runtime: "nodejs24.x", Architectures: ["arm64"] });
    }
    expect(render.properties).toMatchObject({
      Runtime: "nodejs24.x",
      Architectures: ["x86_64"],
      Layers: [expect.anything()],
    });
  });

  test("only those that dial out join the VPC", () => {
    const inVpc = FUNCTIONS.filter((name) => full.functions[name].properties.VpcConfig);
    expect(inVpc).toEqual(["notify", "remediate"]);
    expect(full.functions.remediate.properties.VpcConfig).toEqual({
      SubnetIds: EVERY_SETTING.network.subnetIds,
      SecurityGroupIds: EVERY_SETTING.network.securityGroupIds,
    });
  });

  test("notify fetches from nowhere unless told", () => {
    const variables = (deployment) => deployment.functions.notify.properties.Environment.Variables;
    expect(variables(plain)).toMatchObject({ FIELDWARDEN_ALLOWED_HOSTS: "", FIELDWARDEN_ALLOWED_BUCKETS: "" });
    expect(variables(full)).toMatchObject({
      FIELDWARDEN_ALLOWED_HOSTS: `${EVERY_SETTING.allowedHosts},prod-eu-west-1-starport-layer-bucket.s3.eu-west-1.amazonaws.com`,
      FIELDWARDEN_ALLOWED_BUCKETS: "releases,abroad",
      FIELDWARDEN_REGISTRY_SECRET: "pull-credentials",
    });
  });

  test("each EKS log group is subscribed, and a batch that fails is kept", () => {
    const { arn, ref } = full.functions["cloudwatch-logs"];
    const retries = full.all("AWS::Lambda::EventInvokeConfig").find(({ FunctionName }) => FunctionName === ref);
    const permission = full.all("AWS::Lambda::Permission").find(({ FunctionName }) => FunctionName === arn);

    expect(full.all("AWS::Logs::SubscriptionFilter")).toMatchObject(
      EVERY_SETTING.eksLogGroups.map((LogGroupName) => ({ LogGroupName, DestinationArn: arn })),
    );
    expect(retries.DestinationConfig.OnFailure.Destination).toBe(full.queue("-lost-audit-events").arn);
    expect(permission).toMatchObject({
      SourceAccount: "000000000000",
      SourceArn: expect.stringContaining(":/aws/eks/"),
    });
  });

  test("each subscription filter waits for the one before it", () => {
    const filters = Object.entries(full.raw.Resources).filter(
      ([, { Type }]) => Type === "AWS::Logs::SubscriptionFilter",
    );
    expect(filters.slice(1).map(([, { DependsOn }]) => DependsOn)).toEqual(filters.slice(0, -1).map(([id]) => [id]));
  });
});

describe("the webhook", () => {
  test("its access log takes no room in the account's log policy, and has a name of its own in each deployment", () => {
    const [{ ref: api }] = plain.template.all("AWS::ApiGatewayV2::Api");
    expect(plain.all("AWS::Logs::LogGroup").flatMap(({ LogGroupName }) => LogGroupName ?? [])).toEqual([
      `/aws/vendedlogs/fieldwarden/Fieldwarden/${api}`,
    ]);
  });

  test("with a trust store, it can be reached only with a client certificate", () => {
    expect(full.all("AWS::ApiGatewayV2::Api")).toMatchObject([{ DisableExecuteApiEndpoint: true }]);
    expect(full.all("AWS::ApiGatewayV2::DomainName")).toMatchObject([
      { MutualTlsAuthentication: { TruststoreUri: "s3://trust/clients.pem", TruststoreVersion: "3" } },
    ]);
    expect(full.all("AWS::ApiGatewayV2::ApiMapping")).toHaveLength(1);
    expect(full.outputs[OUTPUTS.webhookUrl]).toBe("https://audit.example.com/audit");
  });

  test("it is throttled, and its access log has nothing that could hold a token", () => {
    const [stage] = full.all("AWS::ApiGatewayV2::Stage");
    expect(stage.DefaultRouteSettings.ThrottlingRateLimit).toBe(300);
    expect(stage.AccessLogSettings.Format).toContain("$context.status");
    expect(stage.AccessLogSettings.Format).not.toMatch(/query|header/i);
  });
});
