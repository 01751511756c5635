import { SlackChannelConfiguration } from "aws-cdk-lib/aws-chatbot";
import { Effect, ManagedPolicy, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { Construct } from "constructs";
import type { SlackChannel } from "../props.ts";

/** Posts what the topics receive. Nobody can run a command from the channel: AWS's default guardrail allows any. */
export function postToSlack(scope: Construct, fleetName: string, channel: SlackChannel, topics: ITopic[]): void {
  const denyAll = new PolicyStatement({ effect: Effect.DENY, actions: ["*"], resources: ["*"] });
  new SlackChannelConfiguration(scope, "Slack", {
    slackChannelConfigurationName: `fieldwarden-${fleetName}`,
    slackWorkspaceId: channel.workspaceId,
    slackChannelId: channel.channelId,
    notificationTopics: topics,
    guardrailPolicies: [new ManagedPolicy(scope, "SlackGuardrail", { statements: [denyAll] })],
  });
}
