/** The outputs that people need after a deployment. Those that the command line reads are in shared/fleet. */
export const ADMINISTRATOR_OUTPUTS = {
  operatorPolicy: "FieldwardenOperatorPolicyArn",
  viewerPolicy: "FieldwardenViewerPolicyArn",
  remediateRole: "FieldwardenRemediateRoleArn",
  eksLogsFunction: "FieldwardenEksLogsFunctionArn",
  alarmTopic: "FieldwardenAlarmTopicArn",
  eventTopic: "FieldwardenEventTopicArn",
  chatTopic: "FieldwardenChatTopicArn",
  encryptionKey: "FieldwardenEncryptionKeyArn",
} as const;
