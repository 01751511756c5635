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
 * @type {import("esbuild").Plugin}
 */
const requireHttp = {
  name: "require-http",
  setup(build) {
    build.onResolve({ filter: /^(node:)?http$/ }, ({ namespace }) =>
      namespace === "required" ? { path: "node:http", external: true } : { path: "node:http", namespace: "required" },
    );
    build.onLoad({ filter: /.*/, namespace: "required" }, () => ({
      contents: 'module.exports = require("node:http");',
    }));
  },
};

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
  plugins: [withoutUndici, withoutGeneratedModels, requireHttp, inlineReportAssets],
  logLevel: "warning",
};

/** @satisfies {import("esbuild").BuildOptions} */
export const FUNCTION_BUNDLE = { ...BUNDLE, target: "node24", outExtension: { ".js": ".mjs" } };
