import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, scratchFolder, tieToThisProcess } from "../../dev/processes.ts";
import { ROOT } from "../../dev/root.mjs";
import { runProgram } from "../../dev/run-program.ts";

const REPORT = join(ROOT, "out/fleet-report.html");

async function processesOfGroup(group) {
  const { stdout } = await runProgram("ps", ["-A", "-o", "pgid=,stat=,comm="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.filter(([pgid, state]) => Number(pgid) === group && !state.startsWith("Z")).map((row) => row.at(-1));
}

test("the demo repairs, replays, halts and undoes; --keep leaves it up; an interrupt leaves nothing", async () => {
  const temporary = scratchFolder("demo-test");
  rmSync(REPORT, { force: true });
  // In a process group of its own, so that whatever it starts can be found.
  const options = { cwd: ROOT, env: { ...process.env, TMPDIR: temporary, NO_COLOR: "1" }, detached: true };
  const demo = tieToThisProcess(spawn(process.execPath, ["dev/demo/main.ts", "--keep"], options));
  const ended = once(demo, "exit");
  let output = "";
  for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (chunk) => (output += chunk));

  try {
    await Promise.race([ended, eventually(() => expect(output).toContain("get deployments"), 280)]);
    expect(demo.exitCode, output).toBeNull();
    for (const claim of [
      "north has lost the volume",
      "south has lost DEBUG",
      "south, in the next wave",
      "north has LEDGER_URL again",
    ]) {
      expect(output).toContain(`✓ ${claim}`);
    }
    expect(readFileSync(REPORT, "utf8")).toContain("billing@2.0");

    const printedCommands = output
      .slice(output.indexOf("In another terminal:"))
      .match(/^ {2}.+$/gm)
      .join("\n");
    const pasted = await runProgram("sh", ["-ec", printedCommands], {
      env: { PATH: process.env.PATH, HOME: temporary },
    });
    expect(pasted, pasted.stderr).toMatchObject({ status: 0, stdout: expect.stringMatching(/3 registered.*\nweb /s) });
    expect(await processesOfGroup(demo.pid)).toContain("etcd");
  } finally {
    // To the demo alone: it must end the others itself.
    demo.kill("SIGINT");
    await ended;
  }
  await eventually(async () => expect(await processesOfGroup(demo.pid)).toEqual([]));
  expect(readdirSync(temporary).filter((name) => name.startsWith("fieldwarden-"))).toEqual([]);
}, 300_000);
