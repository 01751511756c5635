// Plain JavaScript: this runs on whatever Node the machine has, before anything is installed.

import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT } from "../root.mjs";

export class SetupError extends Error {}

/**
 * @param {string} program
 * @returns {boolean}
 */
export function isOnPath(program) {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, program), constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/**
 * @param {string} what
 * @param {string} program
 * @param {string[]} args
 * @returns {void}
 */
function install(what, program, args) {
  console.error(`Installing ${what} with ${program}...`);
  // Installers write to standard error, so that the wrapped command's output can be piped.
  const { status } = spawnSync(program, args, { cwd: ROOT, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new SetupError(`${program} could not install ${what}; its output is above.`);
}

/**
 * Creates the conda environment that `NAME.yml` describes, unless it is up to date.
 * @param {string} name
 * @returns {string | undefined} Its `bin` folder, or nothing if the machine has no conda installer.
 */
export function ensureEnvironment(name) {
  const definition = join(ROOT, "dev/toolchain", `${name}.yml`);
  const prefix = join(ROOT, ".toolchain", name);
  const stamp = join(prefix, "installed.yml");
  const wanted = readFileSync(definition, "utf8");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
    const installer = ["micromamba", "mamba", "conda"].find(isOnPath);
    if (!installer) return undefined;
    const packages = [...wanted.matchAll(/^ {2}- (\S+)/gm)].map((match) => String(match[1]));
    rmSync(prefix, { recursive: true, force: true });
    const options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
    install(`${packages.join(", ")} into .toolchain/${name}`, installer, ["create", ...options, ...packages]);
    writeFileSync(stamp, wanted);
  }
  return join(prefix, "bin");
}

/** @returns {void} */
export function ensurePackages() {
  const installed = statSync(join(ROOT, "node_modules/.package-lock.json"), { throwIfNoEntry: false });
  if (installed && installed.mtimeMs >= statSync(join(ROOT, "package-lock.json")).mtimeMs) return;
  const verb = installed ? ["install", "--no-save"] : ["ci"];
  const options = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  install("the npm packages into node_modules", "npm", [...verb, ...options]);
}
