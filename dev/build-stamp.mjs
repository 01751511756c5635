// Plain JavaScript, like build.mjs. Tests, the demo and every cdk command build first, mostly with nothing changed.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { ROOT } from "./root.mjs";

const STAMP = join(ROOT, "node_modules/.cache/fieldwarden-built.json");
const SOURCE_FOLDERS = ["cli", "dev", "functions", "infra", "shared"];
const SOURCE_FILES = ["package.json", "tsconfig.json", "node_modules/.package-lock.json"];

/** @typedef {{ sources: string, isRelease: boolean }} Build */

/**
 * @param {string} folder
 * @returns {string[]}
 */
export function filesUnder(folder) {
  if (!fs.existsSync(folder)) return [];
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/**
 * @param {string[]} files
 * @returns {string}
 */
function digestOf(files) {
  const hash = createHash("sha256");
  for (const file of files.toSorted()) hash.update(`\0${file}\0${readIfThere(file)}`);
  return hash.digest("hex");
}

/**
 * @param {string} file
 * @returns {string}
 */
function readIfThere(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return "";
    throw error;
  }
}

/** @returns {string} */
export function digestOfSources() {
  const inFolders = SOURCE_FOLDERS.flatMap((folder) => filesUnder(join(ROOT, folder)));
  return digestOf([...inFolders, ...SOURCE_FILES.map((file) => join(ROOT, file))]);
}

/**
 * @param {Build} build
 * @returns {string}
 */
function stampOf(build) {
  return JSON.stringify({ ...build, outputs: digestOf(filesUnder(join(ROOT, "dist"))) });
}

/**
 * Whether dist/ is still, to the byte, what a build of these sources left.
 * @param {Build} wanted
 * @returns {boolean}
 */
export function isBuilt({ sources, isRelease }) {
  const stamp = readIfThere(STAMP);
  return stamp === stampOf({ sources, isRelease: true }) || stamp === stampOf({ sources, isRelease });
}

/**
 * @param {Build} build
 * @returns {void}
 */
export function recordBuild({ sources, isRelease }) {
  fs.mkdirSync(join(STAMP, ".."), { recursive: true });
  fs.writeFileSync(STAMP, stampOf({ sources, isRelease }));
}
