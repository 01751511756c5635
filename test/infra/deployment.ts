import { synthesise } from "../../dev/local-stack/assembly.ts";
import { statementsOfPolicy, statementsOfRole } from "../../dev/local-stack/policies.ts";
import { ResolvedTemplate } from "../../dev/local-stack/template.ts";
import { functionsOf } from "../../dev/local-stack/wiring.ts";
import { ADMINISTRATOR_OUTPUTS } from "../../infra/outputs.ts";

/** The app's template with its references resolved, and ways to look things up in it. */
export async function deploymentOf(settings) {
  const assembly = await synthesise(settings);
  const addresses = { stackName: assembly.stackName, endpoint: "sqs:/", webhookUrl: "https://default", names: {} };
  const template = new ResolvedTemplate(assembly.template, addresses);
  const outputs = template.outputs();
  const definitions = functionsOf(template, { assemblyFolder: assembly.folder, endpoint: "" }, {});
  const resource = (type, arn) => template.all(type).find((each) => each.arn === arn);
  return {
    raw: assembly.template,
    template,
    outputs,
    definitions,
    all: (type) => template.all(type).map(({ properties }) => properties),
    queue: (suffix) => template.all("AWS::SQS::Queue").find(({ name }) => name.endsWith(suffix)),
    functions: Object.fromEntries(definitions.map(({ name, arn }) => [name, resource("AWS::Lambda::Function", arn)])),
    statements: {
      ...Object.fromEntries(definitions.map(({ name, roleArn }) => [name, statementsOfRole(template, roleArn)])),
      operator: statementsOfPolicy(template, outputs[ADMINISTRATOR_OUTPUTS.operatorPolicy]),
      viewer: statementsOfPolicy(template, outputs[ADMINISTRATOR_OUTPUTS.viewerPolicy]),
    },
  };
}
