import { App, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { parseSettings } from "./settings.ts";
import { createStack } from "./stack.ts";

const app = new App();
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
try {
  createStack(app, parseSettings(app.node.tryGetContext("fieldwarden")));
} catch (error) {
  console.error(`The context value "fieldwarden" (in cdk.json) is not usable: ${(error as Error).message}`);
  process.exit(2);
}
