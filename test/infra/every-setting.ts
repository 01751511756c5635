const arn = (service, resource, region = "us-east-1") => `arn:aws:${service}:${region}:000000000000:${resource}`;

export const EVERY_SETTING = {
  stackName: "Guard",
  fleetName: "production",
  network: {
    vpcId: "vpc-0a1b2c3d",
    subnetIds: ["subnet-0a1b2c3d", "subnet-1a1b2c3d"],
    securityGroupIds: ["sg-0a1b2c3d"],
  },
  encryptionKeyArn: arn("kms", "key/11111111-2222-3333-4444-555555555555"),
  earlierEncryptionKeyArns: [arn("kms", "key/00000000-2222-3333-4444-555555555555")],
  deletionProtection: false,
  kubeconfigStore: "table",
  assumableRoleArns: ["arn:aws:iam::*:role/fieldwarden-*"],
  eksLogGroups: ["/aws/eks/north/cluster", "/aws/eks/south/cluster", "/aws/eks/west/cluster"],
  webhookDomain: {
    domainName: "audit.example.com",
    certificateArn: arn("acm", "certificate/11111111-2222-3333-4444-555555555555"),
    trustStore: { bucket: "trust", key: "clients.pem", version: "3" },
  },
  webhookRequestsPerSecond: 300,
  allowedHosts: ["registry.example.com", "*.blobs.example.com", "111111111111.dkr.ecr.eu-west-1.amazonaws.com"],
  manifestBuckets: ["releases", { name: "abroad", encryptionKeyArn: arn("kms", "key/abroad", "eu-west-1") }],
  registrySecretName: "pull-credentials",
  notificationTopicArns: [arn("sns", "releases"), arn("sns", "abroad", "eu-west-1")],
  notificationEvents: [{ pattern: { source: ["release-pipeline"] }, eventBusName: "platform" }],
  concurrency: 300,
  retention: { archiveDays: 7, journalDays: 365, logDays: 14 },
  alarmTopicArn: arn("sns", "on-call"),
  slack: { workspaceId: "T0123ABCD", channelId: "C0123ABCD" },
  runbookUrl: "https://wiki.example.com/fieldwarden",
};
