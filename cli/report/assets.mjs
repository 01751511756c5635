// The page's script and style sheet. dev/build.mjs puts the two strings in this module's place, so that the packed
// CLI needs neither esbuild nor these sources. Plain JavaScript, because that build may run on Node 20.
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

/**
 * @param {string} entry
 * @returns {string}
 */
function bundle(entry) {
  const entryPoints = [fileURLToPath(new URL(entry, import.meta.url))];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, minify: true, target: "es2022", write: false });
  return outputFiles.map((file) => file.text).join("");
}

export const SCRIPT = bundle("page/main.ts");
export const STYLE = bundle("page/style/index.css");
