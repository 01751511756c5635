// Provides the Chromium that the report's tests drive.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { isOnPath, SetupError } from "./install.mjs";

const PROGRAMS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const ON_MACOS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

/** @returns {string | undefined} */
function findBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = PROGRAMS.flatMap((program) => folders.map((folder) => join(folder, program)));
  return [...onPath, ...ON_MACOS].find((file) => existsSync(file));
}

/** @returns {void} */
function installWithApt() {
  console.error("Installing Chromium with apt-get...");
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  for (const args of [["update"], ["install", "--no-install-recommends", "chromium", "fonts-dejavu-core"]]) {
    spawnSync("apt-get", ["-qq", "--yes", "-o", "DPkg::Lock::Timeout=120", ...args], {
      env,
      stdio: ["ignore", "ignore", 2],
    });
  }
}

/** @returns {string} The browser's full path: `CHROMIUM_BIN`, or one that the machine has, or as root on Debian, a new one. */
export function ensureBrowser() {
  const chosen = process.env.CHROMIUM_BIN;
  if (chosen && !existsSync(chosen)) throw new SetupError(`CHROMIUM_BIN names ${chosen}, which does not exist.`);
  if (chosen) return chosen;
  if (!findBrowser() && process.getuid?.() === 0 && isOnPath("apt-get")) installWithApt();
  const found = findBrowser();
  if (!found) throw new SetupError("Install Chromium or Google Chrome, or set CHROMIUM_BIN to its path.");
  return found;
}
