// Usage: run.mjs [--packages-only | --with ENVIRONMENT] COMMAND...
// Installs what is missing, then runs COMMAND with the project's tools first on PATH.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { ROOT } from "../root.mjs";
import { ensureEnvironment, ensurePackages, isOnPath, SetupError } from "./install.mjs";

const PROGRAMS = ["kube-apiserver", "kube-controller-manager", "etcd", "kubectl", "helm", "moto_server"];
const GET_AN_INSTALLER = "Install micromamba, mamba or conda";

/**
 * @param {string} folder
 * @returns {void}
 */
function putFirstOnPath(folder) {
  process.env.PATH = `${folder}${delimiter}${process.env.PATH}`;
}

/** @returns {void} */
function provideTools() {
  const tools = ensureEnvironment("tools");
  if (tools) {
    putFirstOnPath(tools);
    process.env.PREVIOUS_MAJORS_BIN = ensureEnvironment("previous-majors");
    process.env.HELMFILE_BIN = ensureEnvironment("helmfile");
    return;
  }
  const missing = PROGRAMS.filter((program) => !isOnPath(program));
  if (Number.parseInt(process.versions.node, 10) < 24) missing.unshift("Node 24");
  if (missing.length > 0) throw new SetupError(`${GET_AN_INSTALLER}, or put these on PATH: ${missing.join(", ")}.`);
}

/**
 * @param {string[]} args
 * @returns {string[]} The command that follows the options.
 */
function prepare(args) {
  const [option, environment = ""] = args;
  if (option !== "--packages-only") provideTools();
  if (option === "--with") {
    const extra = ensureEnvironment(environment);
    if (!extra) throw new SetupError(`${GET_AN_INSTALLER} to get ${environment}.`);
    putFirstOnPath(extra);
  }
  ensurePackages();
  putFirstOnPath(join(ROOT, "node_modules/.bin"));
  return args.slice(option === "--with" ? 2 : Number(option === "--packages-only"));
}

try {
  const [program = "", ...args] = prepare(process.argv.slice(2));
  const child = spawn(program, args, { stdio: "inherit" });
  // Stay until the command has cleaned up after itself.
  process.on("SIGINT", () => child.kill("SIGINT")).on("SIGTERM", () => child.kill("SIGTERM"));
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  console.error(error.message);
  process.exit(2);
}
