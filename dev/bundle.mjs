// Plain JavaScript, like build.mjs. Benchmarks bundle their baselines with the same options.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "./root.mjs";

/**
 * client-node imports undici for its generated API classes, which are never used here. It needs Node 22.
 * @type {import("esbuild").Plugin}
 */
const withoutUndici = {
  name: "without-undici",
  setup(build) {
    build.onResolve({ filter: /^undici$/ }, ({ path }) => ({ path, namespace: "omitted" }));
    build.onLoad({ filter: /.*/, namespace: "omitted" }, () => ({
      contents: `
        function omitted() { throw new Error("undici is not bundled"); }
        export { omitted as Agent, omitted as ProxyAgent, omitted as fetch };`,
    }));
  },
};

/**
 * client-node's config module imports the index of its generated models, 400 kB that only declare classes. Saying so
 * lets the bundler leave them out.
 * @type {import("esbuild").Plugin}
 */
export const withoutGeneratedModels = {
  name: "without-generated-models",
  setup(build) {
    build.onResolve({ filter: /^\.\/(gen\/index|models\/all|types\/ObjectParamAPI)\.js$/ }, ({ path, resolveDir }) => {
      const file = join(resolveDir, path);
      return /client-node[\\/]dist[\\/]gen[\\/]/.test(file) ? { path: file, sideEffects: false } : undefined;
    });
  },
};

/**
 * To import a built-in module is to read all its exports, and those of node:http load a WebSocket client. That is a
 * fifth of a short scan; `require` reads only what is used.
 * @param {RegExp} filter
 * @returns {import("esbuild").Plugin}
 */
const required = (filter) => ({
  name: "required",
  setup(build) {
    build.onResolve({ filter }, ({ path, kind }) =>
      kind === "require-call" ? { path, external: true } : { path, namespace: "required" },
    );
    build.onLoad({ filter: /.*/, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
});

/**
 * Bundles the report's browser code now, so that the packed CLI holds only the result.
 * @type {import("esbuild").Plugin}
 */
const inlineReportAssets = {
  name: "inline-report-assets",
  setup(build) {
    build.onLoad({ filter: /report[\\/]assets\.mjs$/ }, async ({ path }) => ({
      contents: JSON.stringify(await import(pathToFileURL(path).href)),
      loader: "json",
    }));
  },
};

/** @satisfies {import("esbuild").BuildOptions} */
export const BUNDLE = {
  absWorkingDir: ROOT,
  bundle: true,
  // What is imported lazily goes into a file of its own, and is not even parsed until it is needed.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // Identifiers stay, so that a stack trace can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  banner: {
    js: 'import { createRequire as bundleRequire } from "node:module"; const require = bundleRequire(import.meta.url);',
  },
  plugins: [withoutUndici, withoutGeneratedModels, required(/^(node:)?http$/), inlineReportAssets],
  logLevel: "warning",
};

/** @type {import("esbuild").Plugin} */
const directCommandsApart = {
  name: "direct-commands-apart",
  setup(build) {
    build.onResolve({ filter: /^\.\/program\.ts$/ }, ({ importer }) =>
      importer === join(ROOT, "cli/main.ts") ? { path: "./direct.js", external: true } : undefined,
    );
  },
};

/**
 * The direct commands are one file, whose modules still run only when they are needed. To find and link it as some
 * seventy chunks would take a quarter of a short scan.
 * @type {import("esbuild").BuildOptions[]}
 */
export const COMMAND_BUNDLES = [
  { ...BUNDLE, entryPoints: { fieldwarden: "cli/main.ts" }, plugins: [directCommandsApart, ...BUNDLE.plugins] },
  {
    ...BUNDLE,
    entryPoints: { direct: "cli/program.ts" },
    splitting: false,
    plugins: [required(/^node:/), ...BUNDLE.plugins],
  },
];

/** @satisfies {import("esbuild").BuildOptions} */
export const FUNCTION_BUNDLE = { ...BUNDLE, target: "node24", outExtension: { ".js": ".mjs" } };
