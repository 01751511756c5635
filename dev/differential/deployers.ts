// The real Helm 3, Helm 4 and kubectl, which are the oracle.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { Actors } from "../actors.ts";
import { runTool } from "../cluster-access.ts";

export const RELEASE = "shop";

const { PREVIOUS_MAJORS_BIN } = process.env;
/** Where Helm 3 is not installed, Helm 4 in its client-side mode stands in for it. */
const HELM_3 = PREVIOUS_MAJORS_BIN ? [join(PREVIOUS_MAJORS_BIN, "helm")] : ["helm", "--server-side=false"];
const upgrade = (chart: string): string[] => ["upgrade", "--install", RELEASE, chart];
const apply = (chart: string): string[] => ["apply", `--filename=${manifestIn(chart)}`];

const COMMANDS = {
  helm3: (chart) => [...HELM_3.slice(0, 1), ...upgrade(chart), ...HELM_3.slice(1)],
  helm4: (chart) => ["helm", ...upgrade(chart)],
  "helm4-server-side": (chart) => ["helm", ...upgrade(chart), "--server-side=true"],
  kubectl: (chart) => ["kubectl", ...apply(chart)],
  "kubectl-server-side": (chart) => ["kubectl", ...apply(chart), "--server-side"],
} satisfies Record<string, (chart: string) => string[]>;

export type DeployerName = keyof typeof COMMANDS;

export const commandOf = (deployer: DeployerName, chart: string): string[] => COMMANDS[deployer](chart);

export const manifestIn = (chart: string): string => join(chart, "templates/all.yaml");

/** Returns the folder of a chart whose one template is a plain manifest too. */
export function writeChart({ access, namespace }: Actors, objects: KubeObject[], defaults = {}): string {
  const chart = join(access.folder, "charts", namespace);
  mkdirSync(join(chart, "templates"), { recursive: true });
  writeFileSync(join(chart, "Chart.yaml"), `{apiVersion: v2, name: ${RELEASE}, version: 1.0.0}`);
  writeFileSync(join(chart, "values.yaml"), JSON.stringify(defaults));
  writeFileSync(
    manifestIn(chart),
    objects.map((object) => `---\n# ${object.kind}\n${JSON.stringify(object)}\n`).join(""),
  );
  return chart;
}

/** Returns the deployer's error, or nothing if it went through. */
export async function deploy(
  actors: Actors,
  deployer: DeployerName,
  chart: string,
  flags: string[] = [],
): Promise<string | undefined> {
  const [program = "", ...args] = commandOf(deployer, chart);
  try {
    await runTool(actors.access, program, [...args, `--namespace=${actors.namespace}`, ...flags]);
    return undefined;
  } catch (error) {
    const { code, stderr } = error as { code?: unknown; stderr?: string };
    if (typeof code !== "number") throw error;
    return stderr || `exit status ${code}`;
  }
}
