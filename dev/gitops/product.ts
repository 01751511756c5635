// fieldwarden's side of a trial. It is the built program, run as a user runs it.
import { join } from "node:path";
import type { PreflightResult } from "../../shared/engine/preflight/result.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { ROOT } from "../root.mjs";
import { runProgram } from "../run-program.ts";

const PROGRAM = process.env.FIELDWARDEN_PROGRAM ?? join(ROOT, "dist/cli/fieldwarden.js");

export class Product {
  readonly #env: NodeJS.ProcessEnv;

  constructor(access: ClusterAccess, env: NodeJS.ProcessEnv) {
    this.#env = { ...env, XDG_STATE_HOME: access.folder, KUBECONFIG: access.kubeconfigs.fieldwarden };
  }

  async preflight(args: string[]): Promise<PreflightResult> {
    const { stdout, stderr } = await this.run(["preflight", "--output=json", ...args]);
    if (!stdout) throw new Error(`preflight gave no result: ${stderr}`);
    return JSON.parse(stdout);
  }

  run(args: string[]): ReturnType<typeof runProgram> {
    return runProgram(process.execPath, [PROGRAM, ...args], { env: this.#env });
  }
}

/** How one history ended. */
export interface Trial {
  /** What the real deployer did, for the count of each. */
  outcomes: string[];
  /** Each way in which the product was wrong. */
  mistakes: string[];
}

export function wrongVerdict({ verdict, findings, unchecked }: PreflightResult, error: string | undefined): string[] {
  if (verdict === (error ? "fail" : "pass")) return [];
  const said = [...findings, ...unchecked].map(({ object, message }) => `${object?.name}: ${message}`).join(" ");
  return [`the verdict is ${verdict} (${said}), and the deployer says: ${error ?? "done"}`];
}

export function wrongNames(what: string, foretold: string[], real: string[]): string[] {
  const [said, done] = [foretold, real].map((names) => [...new Set(names)].sort().join());
  return said === done ? [] : [`${what}: foretold [${said}], and really [${done}]`];
}
