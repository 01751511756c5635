import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pMap from "p-map";
import { expect, test } from "vitest";
import { awsEnvironmentFor } from "../../dev/local-stack/emulators.ts";
import { CLI } from "../../dev/local-stack/local-stack.ts";
import { freePorts, LOOPBACK, scratchFolder } from "../../dev/processes.ts";
import { ROOT } from "../../dev/root.mjs";
import { runProgram } from "../../dev/run-program.ts";

const [closedPort] = await freePorts(1);
const folder = scratchFolder("command-line");
const env = { ...awsEnvironmentFor(`http://${LOOPBACK}:${closedPort}`, "nobody"), AWS_MAX_ATTEMPTS: "1", HOME: folder };

function fieldwarden(args, nodeOptions = []) {
  return runProgram(process.execPath, [...nodeOptions, CLI, ...args], { env });
}

/** The help of a command and of all that are under it. */
async function helpPages(command) {
  const { status, stdout } = await fieldwarden([...command, "--help"]);
  const listings = stdout.split("\n\n").filter((section) => /^(?!Usage|Arguments|Options|Example).+:\n/.test(section));
  const names = [...listings.join("\n").matchAll(/^ {2}(?!help )([\w-]+)/gm)].map(([, name]) => name);
  const below = await pMap(names, (name) => helpPages([...command, name]), { concurrency: 2 });
  return [{ command: ["fieldwarden", ...command].join(" "), status, text: stdout }, ...below.flat()];
}

async function codeLoadedBy(args) {
  const { stderr } = await fieldwarden(args, ["--import", new URL("print-imports.mjs", import.meta.url).href]);
  const files = [...stderr.matchAll(/^imports (file:.+)$/gm)].map(([, url]) => fileURLToPath(url));
  expect(files).toContain(CLI);
  return files.map((file) => readFileSync(file, "utf8")).join("\n");
}

test("every command has --help, with an example of itself", async () => {
  const pages = await helpPages([]);
  const lacking = pages.filter(
    ({ command, status, text }) => status !== 0 || !text.split(/^Examples?:/m)[1]?.includes(command),
  );

  expect(pages.map(({ command }) => command)).toEqual(
    expect.arrayContaining(["fieldwarden scan", "fieldwarden fleet rollout undo"]),
  );
  expect(lacking.map(({ command }) => command)).toEqual([]);
});

test("--version is the package's", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(await fieldwarden(["--version"])).toMatchObject({ status: 0, stdout: `${version}\n` });
  expect(readFileSync(join(ROOT, "plugin.yaml"), "utf8")).toContain(`\nversion: ${version}\n`);
});

test.each([
  [["scan"], false],
  [["fix", "--yes"], false],
  [["explain", "deployment/web"], false],
  [["undo", "some-run"], false],
  [["fleet", "status"], true],
])("%j loads the AWS SDK: %s", async (args, expected) => {
  expect((await codeLoadedBy(args)).includes("aws4_request")).toBe(expected);
});
