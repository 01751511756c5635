// Asks moto for a resource in the protocol of its service. moto checks no signature, so this needs no SDK for each.

const json = (service, target, body) => ({
  service,
  headers: { "x-amz-target": target, "content-type": "application/x-amz-json-1.1" },
  body: JSON.stringify(body),
});
const query = (service, parameters) => ({ service, body: new URLSearchParams(parameters) });
const rest = (service, path) => ({ service, path });

/** By resource type: the request for a physical id, and what the answer must hold. */
export const LOOKUPS = {
  "AWS::KMS::Key": (KeyId) => [json("kms", "TrentService.GetKeyRotationStatus", { KeyId }), "true"],
  "AWS::DynamoDB::Table": (TableName) => [
    json("dynamodb", "DynamoDB_20120810.DescribeTable", { TableName }),
    "dueShard",
  ],
  "AWS::S3::Bucket": (name) => [rest("s3", `/${name}?list-type=2`), "ListBucketResult"],
  "AWS::SQS::Queue": (QueueUrl) => [
    json("sqs", "AmazonSQS.GetQueueAttributes", { QueueUrl, AttributeNames: ["All"] }),
    "VisibilityTimeout",
  ],
  "AWS::Logs::LogGroup": (name) => [
    json("logs", "Logs_20140328.DescribeLogGroups", { logGroupNamePrefix: name }),
    "creationTime",
  ],
  "AWS::IAM::Role": (RoleName) => [query("iam", { Action: "ListRolePolicies", RoleName }), "DefaultPolicy"],
  "AWS::IAM::ManagedPolicy": (PolicyArn) => [query("iam", { Action: "GetPolicy", PolicyArn }), "DefaultVersionId"],
  "AWS::Lambda::Function": (name) => [rest("lambda", `/2015-03-31/functions/${name}`), "FIELDWARDEN_"],
  "AWS::Lambda::EventSourceMapping": (id) => [rest("lambda", `/2015-03-31/event-source-mappings/${id}`), ":sqs:"],
  "AWS::Events::Rule": (Name) => [json("events", "AWSEvents.DescribeRule", { Name }), "rate(1 minute)"],
  "AWS::SNS::Topic": (TopicArn) => [query("sns", { Action: "GetTopicAttributes", TopicArn }), "Owner"],
  "AWS::CloudWatch::Dashboard": (DashboardName) => [
    query("monitoring", { Action: "GetDashboard", DashboardName }),
    "RepairsFailed",
  ],
};

export async function lookUp(motoUrl, { service, path = "/", headers, body }) {
  const authorization = `AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/${service}/aws4_request, Signature=0`;
  const response = await fetch(motoUrl + path, {
    method: body ? "POST" : "GET",
    headers: { ...headers, authorization },
    body,
  });
  return `${response.status} ${await response.text()}`;
}
