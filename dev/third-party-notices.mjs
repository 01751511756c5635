// Plain JavaScript, like build.mjs. Bundling copies other people's code, so their licences must travel with it.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./root.mjs";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

/**
 * @param {string[]} bundledFiles Relative to the checkout.
 * @returns {string}
 */
export function thirdPartyNotices(bundledFiles) {
  const folders = new Set(bundledFiles.flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (/** @type {string} */ file) => readFileSync(join(ROOT, folder, file), "utf8").trim();
    const { name, version, license } = JSON.parse(read("package.json"));
    const texts = readdirSync(join(ROOT, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
  });
  return `${["fieldwarden's bundles hold code from these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
