// Runs the command of each finding in a generated history. The finding must go, and nothing else may change.
import { runTool } from "../cluster-access.ts";
import { argumentsFor } from "../twins/arguments.ts";
import type { History } from "../twins/history.ts";
import type { Finding, Product } from "../twins/product.ts";
import { Twin } from "../twins/twin.ts";
import { overlap, placesThatDiffer } from "../twins/values.ts";

interface Shown extends Finding {
  command?: string;
  changes?: { path: string }[];
}

export interface Tried {
  /** The rule of each finding whose command was run. */
  rules: string[];
  mistakes: string[];
}

const keyOf = ({ rule, object, paths }: Finding): string => `${rule} of ${object.kind} ${object.name} ${paths}`;

export async function tryWaysOut(product: Product, history: History): Promise<Tried> {
  const twin = await Twin.live(product.access, history);
  const tried: Tried = { rules: [], mistakes: [] };
  try {
    const args = ["scan", ...(await argumentsFor(twin, history.repair))];
    const scan = async (): Promise<Shown[]> => (await product.ask(args)).findings;
    let findings = await scan();
    for (const key of findings.map(keyOf)) {
      // An earlier command may have taken it along, or changed its id.
      const finding = findings.find((each) => keyOf(each) === key);
      if (!finding?.command) continue;
      const mistakes = await runCommand(product, twin, finding, finding.command);
      findings = await scan();
      if (findings.some((each) => keyOf(each) === key)) mistakes.push("the finding is still there");
      tried.rules.push(finding.rule);
      tried.mistakes.push(...mistakes.map((mistake) => `${key}: ${mistake}, after ${finding.command}`));
    }
    return tried;
  } finally {
    await twin.end();
  }
}

async function runCommand(product: Product, twin: Twin, finding: Shown, command: string): Promise<string[]> {
  const before = await twin.state();
  const mistakes = command.startsWith("fieldwarden ")
    ? await runOurs(product, command)
    : await runOther(product, command);
  const { rule, object, paths, changes = [] } = finding;
  const named = [...paths, ...changes.map(({ path }) => path)].map((path) => object.kind + path.replace(/^\.$/, ""));
  const changed = placesThatDiffer(before.values, (await twin.state()).values);
  // The way out of a release's trouble may be a rollback, which is about all of it.
  const others = rule.endsWith("-release")
    ? []
    : changed.filter((place) => !named.some((each) => overlap(each, place)));
  return [...mistakes, ...others.map((place) => `${place} has changed too`)];
}

async function runOurs(product: Product, command: string): Promise<string[]> {
  const words = (await runTool(product.access, "bash", ["-c", `printf '%s\\0' ${command}`])).split("\0").slice(1, -1);
  const { status, stdout, stderr } = await product.run(words.toSpliced(1, 0, "--yes"));
  return status === 0 ? [] : [`it exits with ${status}: ${stdout}${stderr}`];
}

function runOther(product: Product, command: string): Promise<string[]> {
  return runTool(product.access, "bash", ["-o", "pipefail", "-c", command]).then(
    () => [],
    (error: Error) => [error.message],
  );
}
