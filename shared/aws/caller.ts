import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { clientConfig } from "./client-config.ts";

/** The ARN of whoever holds this process's AWS credentials. Asking takes no right. */
export async function callerArn(): Promise<string> {
  const { Arn: arn } = await new STSClient(clientConfig(5)).send(new GetCallerIdentityCommand());
  if (!arn) throw new Error("STS named no caller");
  return arn;
}
