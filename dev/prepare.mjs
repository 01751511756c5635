// npm's `prepare` script: builds what is packed. Plain JavaScript, like build.mjs.

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { ROOT } from "./root.mjs";

/**
 * For `npm install --global GIT_URL`, npm prepares a temporary clone, but passes `--global` on to that step too. So it
 * links the clone where the package belongs, unpacks through the link, deletes the clone, and reports success.
 * @returns {void}
 */
function unlinkTemporaryClone() {
  const { npm_config_global: isGlobal, npm_config_global_prefix: prefix = "" } = process.env;
  if (isGlobal !== "true" || !basename(ROOT).startsWith("git-clone")) return;
  const installed = join(prefix, "lib/node_modules/fieldwarden");
  if (!existsSync(installed) || realpathSync(installed) !== realpathSync(ROOT)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

unlinkTemporaryClone();
const build = ["run", "--global=false", "--silent", "build", "--", "--release"];
process.exitCode = spawnSync("npm", build, { cwd: ROOT, stdio: "inherit" }).status ?? 1;
