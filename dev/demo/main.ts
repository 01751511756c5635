// Usage: npm run demo [-- --keep]

import { mkdirSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { parseArgs } from "node:util";
import { colours } from "../../cli/terminal/style.ts";
import { CLI } from "../local-stack/local-stack.ts";
import { ROOT } from "../root.mjs";
import { runProgram } from "../run-program.ts";
import { chapter, DemoFailure, say } from "./narrator.ts";
import { repairFromEvents } from "./repair.ts";
import { replayLostEvents } from "./replay.ts";
import { haltRollout, undoRollout } from "./rollout.ts";
import { NAMESPACE, Stage } from "./stage.ts";

const REPORT = join(ROOT, "out/fleet-report.html");
const SCHEDULE_SECONDS = 5;

async function build(): Promise<void> {
  const { status, stderr } = await runProgram(process.execPath, [join(ROOT, "dev/build.mjs")]);
  if (status !== 0) throw new DemoFailure(`The build failed:\n${stderr}`);
}

async function perform(): Promise<Stage> {
  console.log(colours.bold("fieldwarden, on a fleet of three"));
  say(
    "Starting three real Kubernetes control planes, and the CDK stack on local emulators of AWS.",
    "A new fleet only observes; this one is told to enforce.",
  );
  await build();
  const stage = await Stage.start();
  await stage.show("clusters");

  await repairFromEvents(stage);
  await replayLostEvents(stage);
  await haltRollout(stage);
  // At this point it has most to show: repairs, an open finding and a halted rollout.
  mkdirSync(dirname(REPORT), { recursive: true });
  await stage.run("report", "--file", REPORT);
  await undoRollout(stage);

  say(
    colours.green(`Done in ${Math.round(process.uptime())} s.`),
    `The report of the halted fleet is ${relative(ROOT, REPORT)}.`,
  );
  return stage;
}

function keep({ stack, clusters }: Stage): void {
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  const KUBECONFIG = Object.values(clusters).map(({ access }) => access.kubeconfigs.admin);
  const variables = Object.entries({ ...stack.environment, KUBECONFIG: KUBECONFIG.join(delimiter) });

  chapter("It is yours until Ctrl-C");
  say("In another terminal:");
  console.log("\n  unset AWS_PROFILE AWS_SESSION_TOKEN");
  for (const [name, value] of variables) console.log(`  export ${name}=${quoted(value)}`);
  console.log(`  export PATH=${quoted(dirname(process.execPath))}:"$PATH"`);
  console.log(`  fieldwarden() { node ${quoted(CLI)} "$@"; }`);
  say("Then, for example:");
  console.log("\n  fieldwarden fleet status");
  console.log(`  kubectl --context north --namespace ${NAMESPACE} get deployments`);
  stack.tickEvery(SCHEDULE_SECONDS);
}

try {
  const { values } = parseArgs({ options: { keep: { type: "boolean" } } });
  const stage = await perform();
  // Every process and folder that was started goes with this one.
  if (values.keep) keep(stage);
  else process.exit(0);
} catch (error) {
  console.error(`\n${colours.red("✗")}`, error instanceof DemoFailure ? error.message : error);
  process.exit(1);
}
