import { type Deployment, ENVIRONMENT, OUTPUTS, RENDER_OUTPUT } from "../fleet/model/deployment.ts";
import { clientConfig, isNamed } from "./client-config.ts";

type Output = { OutputKey?: string | undefined; OutputValue?: string | undefined };
const PARTS = Object.keys(OUTPUTS) as (keyof typeof OUTPUTS)[];

export interface FoundDeployment extends Deployment {
  /** It has the function that runs Helm. */
  rendersCharts: boolean;
}

/** From the stack's outputs. A variable overrides its output, and with all of them set no stack is needed. */
export async function findDeployment(stack: string, environment = process.env): Promise<FoundDeployment> {
  const isComplete = PARTS.every((part) => environment[ENVIRONMENT[part]]);
  const outputs = isComplete ? [] : await outputsOf(stack);
  const valueFor = (part: keyof typeof OUTPUTS): string => {
    const values = outputs.filter(({ OutputKey: key }) => key?.includes(OUTPUTS[part]));
    const value = environment[ENVIRONMENT[part]] || (values.length === 1 ? values[0]?.OutputValue : undefined);
    if (value) return value;
    const problem = values.length > 1 ? "holds more than one fieldwarden" : "does not hold a deployed fieldwarden";
    throw new Error(`stack ${stack} ${problem} (output ${OUTPUTS[part]}): pass --stack, or set ${ENVIRONMENT[part]}`);
  };
  const parts = Object.fromEntries(PARTS.map((part) => [part, valueFor(part)])) as Deployment;
  const hasRenderer = outputs.some(({ OutputKey: key }) => key?.includes(RENDER_OUTPUT));
  return { ...parts, rendersCharts: hasRenderer || Boolean(environment[ENVIRONMENT.renderFunction]) };
}

async function outputsOf(stack: string): Promise<Output[]> {
  const { CloudFormationClient, DescribeStacksCommand } = await import("@aws-sdk/client-cloudformation");
  const client = new CloudFormationClient(clientConfig());
  const region = await client.config.region().catch(() => {
    throw new Error("no AWS region is set: set AWS_REGION, or AWS_PROFILE to a profile that has one");
  });
  try {
    return (await client.send(new DescribeStacksCommand({ StackName: stack }))).Stacks?.[0]?.Outputs ?? [];
  } catch (cause) {
    if (isNamed(cause, "ValidationError")) {
      throw new Error(`there is no stack ${stack} in ${region}: deploy it with "npx cdk deploy", or pass --stack`);
    }
    if (isNamed(cause, "CredentialsProviderError")) throw new Error("no AWS credentials: sign in, or set AWS_PROFILE");
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new Error(`cannot look up stack ${stack} in ${region}: ${message || code}`, { cause });
  }
}
