import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join, relative } from "node:path";
import type { Settings } from "../../infra/app/settings.ts";
import { ROOT } from "../root.mjs";
import { runProgram } from "../run-program.ts";
import type { Template } from "./template.ts";

const CACHE = join(ROOT, "node_modules/.cache/fieldwarden-assemblies");
const UNUSED_FOR_MS = 60 * 60_000;

export interface Assembly {
  folder: string;
  stackName: string;
  template: Template;
}

/** Runs the CDK app as `cdk synth` would. That takes seconds, so the result is kept for as long as its inputs stand. */
export async function synthesise(settings: Settings = {}): Promise<Assembly> {
  const { context } = JSON.parse(fs.readFileSync(join(ROOT, "cdk.json"), "utf8"));
  // The CDK CLI adds this one; it makes the template say which folder holds each function's code.
  const fullContext = JSON.stringify({ ...context, "aws:cdk:enable-asset-metadata": true, fieldwarden: settings });
  const folder = join(CACHE, fingerprint(fullContext));
  if (!fs.existsSync(folder)) await runApp(folder, fullContext);
  fs.utimesSync(folder, new Date(), new Date());

  const file = String(fs.readdirSync(folder).find((name) => name.endsWith(".template.json")));
  const template = JSON.parse(fs.readFileSync(join(folder, file), "utf8"));
  return { folder, stackName: file.replace(".template.json", ""), template };
}

function fingerprint(context: string): string {
  const built = ["dist/app", "dist/functions"].flatMap((folder) =>
    fs.readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true }),
  );
  const files = built.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const hash = createHash("sha256").update(context);
  for (const file of [...files.sort(), join(ROOT, "node_modules/aws-cdk-lib/package.json")]) {
    hash.update(relative(ROOT, file)).update(fs.readFileSync(file));
  }
  return hash.digest("hex").slice(0, 16);
}

async function runApp(folder: string, context: string): Promise<void> {
  fs.mkdirSync(CACHE, { recursive: true });
  forgetUnused();
  const draft = fs.mkdtempSync(`${folder}-draft-`);
  try {
    // CDK's own template validation takes longer than all the rest, and has its own test.
    const env = { CDK_OUTDIR: draft, CDK_CONTEXT_JSON: context, CDK_VALIDATION: "false" };
    const { status, stderr } = await runProgram(process.execPath, [join(ROOT, "dist/app/main.js")], { env });
    // Node prints the line that threw, and CDK's lines are whole minified files.
    if (status !== 0) throw new Error(`the CDK app failed:\n${stderr.replace(/^.{1000,}\n/gm, "")}`);
    // Another test may have finished the same work in the meantime.
    if (!fs.existsSync(folder)) fs.renameSync(draft, folder);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

function forgetUnused(): void {
  for (const name of fs.readdirSync(CACHE)) {
    const lastUsed = fs.statSync(join(CACHE, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - lastUsed > UNUSED_FOR_MS) fs.rmSync(join(CACHE, name), { recursive: true, force: true });
  }
}
