import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Duration } from "aws-cdk-lib";
import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Architecture, Code, type FunctionProps, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { LogGroup, type RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { ENVIRONMENT, type FunctionName, type Variable } from "../../shared/fleet/model/deployment.ts";
import { acknowledge } from "../acknowledge.ts";
import type { Network } from "../props.ts";
import { RETAINED } from "../retained.ts";
import { SIZES } from "./sizes.ts";

const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve("fieldwarden/package.json"));

const MANAGE_NETWORK_INTERFACES = [
  "ec2:CreateNetworkInterface",
  "ec2:DeleteNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:AssignPrivateIpAddresses",
  "ec2:UnassignPrivateIpAddresses",
];

export interface ServiceFunctionProps {
  variables: Partial<Record<Variable, string>>;
  statements: PolicyStatement[];
  logRetention: RetentionDays;
  network?: Network;
}

/** The code was bundled when the package was built. */
export function bundled(name: FunctionName | "render"): Pick<FunctionProps, "code" | "handler" | "runtime"> {
  const code = Code.fromAsset(join(PACKAGE_ROOT, "dist/functions", name));
  return { code, handler: "index.handler", runtime: Runtime.NODEJS_24_X };
}

/** A function with a role and a log group of its own. */
export class ServiceFunction extends Construct {
  readonly handler: LambdaFunction;
  readonly role: Role;
  readonly logGroup: LogGroup;

  constructor(
    scope: Construct,
    name: FunctionName,
    { variables, statements, logRetention, network }: ServiceFunctionProps,
  ) {
    super(scope, name);
    this.logGroup = new LogGroup(this, "Logs", { retention: logRetention, removalPolicy: RETAINED });
    this.role = new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    this.logGroup.grantWrite(this.role);
    for (const statement of statements) this.role.addToPolicy(statement);
    if (network) this.role.addToPolicy(new PolicyStatement({ actions: MANAGE_NETWORK_INTERFACES, resources: ["*"] }));

    const { purpose, timeoutSeconds, memoryMegabytes } = SIZES[name];
    const environment = Object.entries(variables)
      .filter(([, value]) => value !== undefined)
      .map(([variable, value]) => [ENVIRONMENT[variable as Variable], value]);
    this.handler = new LambdaFunction(this, "Function", {
      description: `fieldwarden ${name}: ${purpose}`,
      ...bundled(name),
      architecture: Architecture.ARM_64,
      timeout: Duration.seconds(timeoutSeconds),
      memorySize: memoryMegabytes,
      environment: Object.fromEntries(environment),
      role: this.role,
      logGroup: this.logGroup,
      vpc: network?.vpc,
      vpcSubnets: network?.subnets,
      securityGroups: network?.securityGroups?.slice(),
    });
    acknowledge(this.handler, "L1", "Node 24 is the long-term release that the tests run on.");
    acknowledge(
      this.role,
      "IAM5",
      "Each action is named. Wildcards stand for the objects or secrets under one prefix, for the roles and registries " +
        "that a prop lists, and for ECR's token and a VPC's network interfaces, where AWS requires them.",
    );
  }
}
