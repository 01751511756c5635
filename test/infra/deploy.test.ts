import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CloudFormationClient, ListStackResourcesCommand } from "@aws-sdk/client-cloudformation";
import { afterAll, beforeAll, expect, test } from "vitest";
import { awsEnvironmentFor, clientConfigFor, startMoto } from "../../dev/local-stack/emulators.ts";
import { CLI } from "../../dev/local-stack/local-stack.ts";
import { scratchFolder } from "../../dev/processes.ts";
import { ROOT } from "../../dev/root.mjs";
import { runProgram } from "../../dev/run-program.ts";
import { OLDEST_NODE_PATH } from "../support/node-versions.ts";
import { LOOKUPS, lookUp } from "./moto-lookups.ts";

const folder = scratchFolder("deploy");
const assembly = join(folder, "cdk.out");
const moto = await startMoto(folder);

async function cdk(args, credentials = {}) {
  const env = {
    ...awsEnvironmentFor(moto.url, "administrator"),
    ...credentials,
    AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: moto.url.replace("127.0.0.1", "localhost"),
    CDK_DISABLE_CLI_TELEMETRY: "true",
    npm_config_update_notifier: "false",
    HOME: folder,
    PATH: OLDEST_NODE_PATH,
  };
  const { status, stderr } = await runProgram(join(ROOT, "node_modules/.bin/cdk"), args, { cwd: ROOT, env });
  expect(status, stderr).toBe(0);
}

function fleet(...args) {
  return runProgram(process.execPath, [CLI, "fleet", ...args], { env: awsEnvironmentFor(moto.url, "administrator") });
}

beforeAll(async () => {
  const noCredentials = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
  await cdk(
    ["synth", "--quiet", "--output", assembly, "--context", 'fieldwarden={"stackName":"Smoke"}'],
    noCredentials,
  );
  await cdk(["bootstrap", "--app", assembly]);
  // A stack that moto makes from a change set has no outputs.
  await cdk(["deploy", "--app", assembly, "--method=direct", "--require-approval=never"]);
}, 400_000);

afterAll(() => moto.stop());

// moto can report success on a stack that it made only half of.
test.each(Object.keys(LOOKUPS))("each %s of the template exists in its service", async (type) => {
  const { Resources } = JSON.parse(readFileSync(join(assembly, "Smoke.template.json"), "utf8"));
  const cloudFormation = new CloudFormationClient(clientConfigFor(moto.url, "administrator"));
  const { StackResourceSummaries } = await cloudFormation.send(new ListStackResourcesCommand({ StackName: "Smoke" }));
  const made = StackResourceSummaries.filter(({ ResourceType }) => ResourceType === type);

  expect(made.length).toBeGreaterThan(0);
  expect(made).toHaveLength(Object.values(Resources).filter(({ Type }) => Type === type).length);
  for (const { PhysicalResourceId } of made) {
    const [request, expected] = LOOKUPS[type](PhysicalResourceId);
    const answer = await lookUp(moto.url, request);
    expect(answer).toMatch(/^200 /);
    expect(answer).toContain(expected);
  }
});

test("the command line finds the stack by its name, and keeps state in it", async () => {
  expect(await fleet("pause", "--stack", "Smoke")).toMatchObject({ status: 0 });
  expect((await fleet("status", "--stack", "Smoke")).stdout).toMatch(/paused/i);
});

test("a stack that is not there gets one line that names it", async () => {
  const { status, stderr } = await fleet("status", "--stack", "Absent");
  expect(status).toBe(2);
  expect(stderr.trim().split("\n")).toEqual([expect.stringContaining("Absent")]);
});
