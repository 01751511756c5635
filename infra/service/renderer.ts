import { createRequire } from "node:module";
import { Annotations, Duration } from "aws-cdk-lib";
import { Effect, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Architecture, type IFunction, Function as LambdaFunction, type LayerVersion } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import { ENVIRONMENT } from "../../shared/fleet/model/deployment.ts";
import { acknowledge } from "../acknowledge.ts";
import { bundled } from "./service-function.ts";

/** AWS's own layer with Helm. It is 37 MB, so it is an optional peer, and the command line installs without it. */
const LAYER_PACKAGE = "@aws-cdk/lambda-layer-kubectl-v35";
const require = createRequire(import.meta.url);

type LayerModule = { KubectlV35Layer: new (scope: Construct, id: string) => LayerVersion };

/** The function that runs Helm for a pre-flight. A chart is code, so its role is denied everything, and it joins no VPC. */
export function createRenderer(parent: Construct): IFunction | undefined {
  if (!isInstalled(LAYER_PACKAGE)) {
    Annotations.of(parent).addInfo(
      `Install ${LAYER_PACKAGE}, and "fleet preflight" renders a chart with each cluster's own values.`,
    );
    return undefined;
  }
  const scope = new Construct(parent, "render");
  const role = new Role(scope, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  // Without it, a resource's own policy could still let the role in.
  role.addToPolicy(new PolicyStatement({ effect: Effect.DENY, actions: ["*"], resources: ["*"] }));
  const handler = new LambdaFunction(scope, "Function", {
    ...bundled("render"),
    description: "fieldwarden render: Runs Helm on a chart, with no rights",
    layers: [new (require(LAYER_PACKAGE) as LayerModule).KubectlV35Layer(scope, "Helm")],
    // The layer has no build for Arm.
    architecture: Architecture.X86_64,
    timeout: Duration.seconds(60),
    memorySize: 2048,
    environment: { [ENVIRONMENT.helm]: "/opt/helm/helm" },
    role,
  });
  acknowledge(handler, "L1", "Node 24 is the long-term release that the tests run on.");
  return handler;
}

function isInstalled(name: string): boolean {
  try {
    return Boolean(require.resolve(name));
  } catch {
    return false;
  }
}
