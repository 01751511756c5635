// Reads from the template which functions there are, and what invokes each.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { SQSClient } from "@aws-sdk/client-sqs";
import { ENVIRONMENT } from "../../shared/fleet/model/deployment.ts";
import { ROOT } from "../root.mjs";
import { accessKeyOf } from "./aws-call.ts";
import { Delivery, type MappingProperties } from "./delivery.ts";
import { awsEnvironmentFor } from "./emulators.ts";
import type { FunctionDefinition, LocalFunction } from "./local-function.ts";
import type { LocalStackOptions } from "./options.ts";
import type { ResolvedTemplate } from "./template.ts";
import type { Route } from "./webhook.ts";

/** Tests start the functions and the command line hundreds of times. */
export const NODE_COMPILE_CACHE = join(ROOT, "node_modules/.cache/fieldwarden-compiled");

interface FunctionProperties {
  Description: string;
  Handler: string;
  Role: string;
  Timeout: number;
  MemorySize: number;
  Environment: { Variables: Record<string, string> };
}

function only<Item>(items: Item[], what: string): Item {
  const [item, other] = items;
  if (item === undefined || other !== undefined) throw new Error(`the template has ${items.length} of ${what}`);
  return item;
}

/** The layer's Helm runs only on Linux for x86-64, so the one on the PATH takes its place. */
function localHelm(): string {
  const places = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "helm"));
  return places.find((place) => existsSync(place)) ?? "helm";
}

export function functionsOf(
  template: ResolvedTemplate,
  { assemblyFolder, endpoint }: { assemblyFolder: string; endpoint: string },
  options: LocalStackOptions,
): FunctionDefinition[] {
  return template.all<FunctionProperties>("AWS::Lambda::Function").map(({ ref, arn, properties, metadata }) => {
    const name = String(/^fieldwarden ([\w-]+):/.exec(properties.Description)?.[1]);
    const [module, exported = ""] = properties.Handler.split(".");
    return {
      name,
      ref,
      arn,
      roleArn: properties.Role,
      file: join(assemblyFolder, String(metadata["aws:asset:path"]), `${module}.mjs`),
      exported,
      timeoutSeconds: options.timeouts?.[name] ?? properties.Timeout,
      maxProcesses: options.processes ?? 2,
      environmentOf: (process) => ({
        ...properties.Environment.Variables,
        ...awsEnvironmentFor(endpoint, accessKeyOf(name, process)),
        AWS_LAMBDA_FUNCTION_NAME: name,
        AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(properties.MemorySize),
        ...(ENVIRONMENT.helm in properties.Environment.Variables && { [ENVIRONMENT.helm]: localHelm() }),
        TZ: "UTC",
        NODE_COMPILE_CACHE,
        ...options.environment,
      }),
    };
  });
}

/** `reference` is a function's name in the project, its name in AWS, or its ARN. */
export function functionAt(functions: LocalFunction[], reference: string): LocalFunction {
  const matches = functions.filter(({ definition: { name, ref, arn } }) => [name, ref, arn].includes(reference));
  return only(matches, `the function ${reference}`);
}

export function routesOf(template: ResolvedTemplate, functions: LocalFunction[]): Route[] {
  const integrations = template.all<{ IntegrationUri: string }>("AWS::ApiGatewayV2::Integration");
  return template.all<{ RouteKey: string; Target: string }>("AWS::ApiGatewayV2::Route").map(({ properties }) => {
    const targeted = integrations.filter(({ ref }) => properties.Target === `integrations/${ref}`);
    const { IntegrationUri } = only(targeted, properties.Target).properties;
    return { key: properties.RouteKey, target: functionAt(functions, IntegrationUri) };
  });
}

export function deliveriesOf(
  template: ResolvedTemplate,
  functions: LocalFunction[],
  settings: { sqs: SQSClient; visibilitySeconds: number },
): Delivery[] {
  const queues = template.all("AWS::SQS::Queue");
  return template.all<MappingProperties>("AWS::Lambda::EventSourceMapping").map(({ properties: mapping }) => {
    const sources = queues.filter(({ arn }) => arn === mapping.EventSourceArn);
    const queue = only(sources, mapping.EventSourceArn);
    return new Delivery({ ...settings, queue, mapping, target: functionAt(functions, mapping.FunctionName) });
  });
}

export function scheduledOf(template: ResolvedTemplate, functions: LocalFunction[]): LocalFunction[] {
  return template
    .all<{ ScheduleExpression?: string; Targets: { Arn: string }[] }>("AWS::Events::Rule")
    .filter(({ properties }) => properties.ScheduleExpression)
    .flatMap(({ properties }) => properties.Targets.map(({ Arn }) => functionAt(functions, Arn)));
}
