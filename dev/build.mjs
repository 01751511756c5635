// Usage: build.mjs [--release]
// Plain JavaScript: npm runs this on the user's Node when it installs from a git URL.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { digestOfSources, filesUnder, isBuilt, recordBuild } from "./build-stamp.mjs";
import { BUNDLE, COMMAND_BUNDLES, FUNCTION_BUNDLE } from "./bundle.mjs";
import { ROOT } from "./root.mjs";
import { thirdPartyNotices } from "./third-party-notices.mjs";

const DIST = join(ROOT, "dist");
const CDK_PACKAGES = ["aws-cdk-lib", "constructs", "cdk-nag"];
const isRelease = process.argv.includes("--release");
/** A command that is running may still load a chunk of the build before this one. */
const OLD_CHUNK_GRACE_MS = isRelease ? 0 : 10 * 60_000;

/** @type {string[]} */
const bundledFiles = [];

/** @typedef {{ path: string, contents: Uint8Array }} Output */

/**
 * Replaces a file in one step, so that a reader or a second build never meets half of it.
 * @param {Output} output
 * @returns {void}
 */
function replaceFile({ path, contents }) {
  const draft = join(DIST, `.draft-${process.pid}`);
  const isProgram = Buffer.from(contents.subarray(0, 2)).toString() === "#!";
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(draft, contents, { mode: isProgram ? 0o755 : 0o644 });
  fs.renameSync(draft, path);
}

/**
 * @param {string} folder
 * @param {Output[]} outputs
 * @param {number} graceMs How long files that are no longer built stay.
 * @returns {void}
 */
function publish(folder, outputs, graceMs = 0) {
  outputs.forEach(replaceFile);
  const built = new Set(outputs.map(({ path }) => path));
  for (const file of filesUnder(folder).filter((each) => !built.has(each))) {
    const lastBuilt = fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (graceMs === 0 || Date.now() - lastBuilt > graceMs) fs.rmSync(file, { force: true });
  }
}

/**
 * @param {string} folder Under dist/.
 * @param {import("esbuild").BuildOptions | import("esbuild").BuildOptions[]} options
 * @param {number} [graceMs]
 * @returns {Promise<void>}
 */
async function bundle(folder, options, graceMs) {
  const outdir = join(DIST, folder);
  const built = await Promise.all(
    [options].flat().map((each) => build({ ...each, outdir, write: false, metafile: true })),
  );
  bundledFiles.push(...built.flatMap(({ metafile }) => Object.keys(metafile.inputs)));
  publish(
    outdir,
    built.flatMap(({ outputFiles }) => outputFiles),
    graceMs,
  );
}

/** @returns {Promise<void>} */
async function declareConstructTypes() {
  const drafts = fs.mkdtempSync(join(tmpdir(), "fieldwarden-types-"));
  const compiler = join(ROOT, "node_modules/typescript/bin/tsc");
  try {
    await promisify(execFile)(process.execPath, [compiler, "--project", join(ROOT, "infra"), "--outDir", drafts]);
    const outputs = filesUnder(drafts).map((file) => ({
      path: join(DIST, "types", relative(drafts, file)),
      contents: fs.readFileSync(file),
    }));
    publish(join(DIST, "types"), outputs);
  } catch (error) {
    console.error(/** @type {{ stdout?: string }} */ (error).stdout || error);
    throw error;
  } finally {
    fs.rmSync(drafts, { recursive: true, force: true });
  }
}

const thisBuild = { sources: digestOfSources(), isRelease };
if (isBuilt(thisBuild)) process.exit();

const handlers = fs.readdirSync(join(ROOT, "functions")).filter((file) => file.endsWith(".ts"));
const forCdk = { ...BUNDLE, external: CDK_PACKAGES, minifyWhitespace: false, minifySyntax: false, banner: {} };

const results = await Promise.allSettled([
  bundle("cli", COMMAND_BUNDLES, OLD_CHUNK_GRACE_MS),
  ...handlers.map((file) =>
    bundle(`functions/${basename(file, ".ts")}`, { ...FUNCTION_BUNDLE, entryPoints: { index: `functions/${file}` } }),
  ),
  bundle("construct", { ...forCdk, entryPoints: { index: "infra/index.ts" } }),
  bundle("app", { ...forCdk, entryPoints: { main: "infra/app/main.ts" } }),
  declareConstructTypes(),
]);
replaceFile({ path: join(DIST, "THIRD-PARTY-NOTICES.txt"), contents: Buffer.from(thirdPartyNotices(bundledFiles)) });
for (const result of results) {
  if (result.status === "fulfilled") continue;
  // esbuild and the compiler have printed their own errors.
  if (result.reason.syscall) console.error(result.reason.message);
  process.exitCode = 1;
}
if (!process.exitCode) recordBuild(thisBuild);
