import { SQSClient } from "@aws-sdk/client-sqs";
import { removeScratchFolder, scratchFolder } from "../processes.ts";
import { synthesise } from "./assembly.ts";
import { authorityOf } from "./authority.ts";
import { awsEnvironmentFor, clientConfigFor, startFauxqs, startMoto } from "./emulators.ts";
import { Gateway, HARNESS } from "./gateway.ts";
import { LocalFunction } from "./local-function.ts";
import { LocalStack } from "./local-stack.ts";
import type { LocalStackOptions } from "./options.ts";
import { createKeys, createStores } from "./provision.ts";
import { Telemetry } from "./telemetry.ts";
import { ResolvedTemplate } from "./template.ts";
import { startWebhook } from "./webhook.ts";
import { deliveriesOf, functionAt, functionsOf, routesOf, scheduledOf } from "./wiring.ts";

export type { LocalStack, LocalStackOptions };

/**
 * Deploys the CDK app onto this machine. Everything comes from the synthesised template and its assets, so what runs
 * here cannot drift from what is deployed. The servers live in this process: do not block it while they are in use.
 */
export async function startLocalStack(options: LocalStackOptions = {}): Promise<LocalStack> {
  const folder = scratchFolder("stack");
  const [moto, assembly, fauxqs, webhook] = await Promise.all([
    startMoto(folder),
    synthesise(options.settings),
    startFauxqs(),
    startWebhook(folder, options.clientCa),
  ]);
  const gateway = new Gateway({ fauxqs: fauxqs.url, moto: moto.url, dynamodb: options.dynamodbUrl });
  const endpoint = await gateway.listen();
  const clientConfig = clientConfigFor(endpoint, HARNESS);

  const { stackName } = assembly;
  const names = await createKeys(assembly.template, clientConfig);
  const template = new ResolvedTemplate(assembly.template, { stackName, endpoint, webhookUrl: webhook.url, names });
  await createStores(template, clientConfig);

  const telemetry = new Telemetry();
  const clock = { shiftMs: 0 };
  const definitions = functionsOf(template, { assemblyFolder: assembly.folder, endpoint }, options);
  const functions = definitions.map((definition) => new LocalFunction(definition, telemetry, clock));
  // Pollers go straight to the emulator: through the gateway, each poll would wake the next.
  const sqs = new SQSClient({ ...clientConfigFor(fauxqs.url, HARNESS), useQueueUrlAsEndpoint: false });
  const deliveries = deliveriesOf(template, functions, { sqs, visibilitySeconds: options.visibilitySeconds ?? 2 });
  webhook.routes.push(...routesOf(template, functions));
  gateway.deployment = {
    stackName,
    outputs: template.outputs(),
    refusalOf: authorityOf(template, definitions),
    killCaller: (call) => functionAt(functions, call.caller).kill(call.process),
    invoke: (name, event) => functionAt(functions, name).invoke(event),
    queuesChanged: () => {
      for (const delivery of deliveries) delivery.wake();
    },
  };

  return new LocalStack({
    template,
    gateway,
    webhook,
    functions,
    deliveries,
    telemetry,
    clock,
    clientConfig,
    scheduled: scheduledOf(template, functions),
    fauxqsUrl: fauxqs.url,
    environmentFor: (person) => ({ ...awsEnvironmentFor(endpoint, person), ...options.environment }),
    stopServers: async () => {
      webhook.stop();
      gateway.stop();
      await Promise.all([moto.stop(), fauxqs.stop()]);
      removeScratchFolder(folder);
    },
  });
}
