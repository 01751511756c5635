import { basename } from "node:path";
import { parseArgs } from "node:util";
import { type EksIdentity, eksIdentitySchema } from "../../formats/eks-identity.ts";
import { InputError, validated } from "../../formats/input-error.ts";
import type { ExecEntry } from "./kubeconfig.ts";

const string = { type: "string" } as const;

/** The two programs that make EKS tokens, with every option that is understood. */
const PROGRAMS = new Map([
  [
    "aws",
    {
      subcommand: "eks get-token",
      options: { "cluster-name": string, "cluster-id": string, "role-arn": string, role: string, output: string },
    },
  ],
  [
    "aws-iam-authenticator",
    { subcommand: "token", options: { "cluster-id": { ...string, short: "i" }, role: { ...string, short: "r" } } },
  ],
]);
/** A profile only chooses among one workstation's AWS credentials, and the fleet has its own. */
const KNOWN_VARIABLES = new Set(["AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_STS_REGIONAL_ENDPOINTS"]);

/** Reads which token an EKS `exec` entry would ask for. The entry is never run. */
export function eksIdentityOf({ command, args, env }: ExecEntry, source: string): EksIdentity {
  const refusal = (field: string, reason: string): InputError =>
    new InputError("refused", `${source}: user.exec${field} is refused: ${reason}`);
  const program = PROGRAMS.get(basename(command));
  if (!program) throw refusal("", "the fleet runs no programs. Use a token, a client certificate or aws eks get-token");

  const options = { region: string, profile: string, ...program.options } as Record<string, typeof string>;
  const { values, positionals } = parseArgs({ args: args ?? [], options, strict: false });
  const unknown = Object.keys(values).find((option) => !Object.hasOwn(options, option));
  if (unknown) throw refusal(".args", `the option ${unknown} is not supported`);
  if (positionals.join(" ") !== program.subcommand) throw refusal(".args", `expected ${program.subcommand}`);

  const variables = new Map(env?.map(({ name, value }) => [name, value]));
  const foreign = [...variables.keys()].find((name) => !KNOWN_VARIABLES.has(name));
  if (foreign) throw refusal(".env", `the variable ${foreign} is not supported`);

  const identity = {
    cluster: values["cluster-name"] ?? values["cluster-id"],
    region: values.region ?? variables.get("AWS_REGION") ?? variables.get("AWS_DEFAULT_REGION"),
    roleArn: values["role-arn"] ?? values.role,
  };
  return validated(eksIdentitySchema, identity, `${source}: user.exec.args`);
}

/** The entry that `aws eks update-kubeconfig` would write, so that a stored kubeconfig also works with kubectl. */
export function execOfEks({ cluster, region, roleArn }: EksIdentity): ExecEntry {
  const args = ["eks", "get-token", "--cluster-name", cluster];
  if (region) args.push("--region", region);
  if (roleArn) args.push("--role-arn", roleArn);
  return { apiVersion: "client.authentication.k8s.io/v1beta1", command: "aws", args };
}
