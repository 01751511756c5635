import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, scratchFolder, tieToThisProcess } from "../../dev/processes.ts";
import { ROOT } from "../../dev/root.mjs";
import { runProgram } from "../../dev/run-program.ts";

const REPORT = join(ROOT, "out/fleet-report.html");
const SLOW_MACHINE_SECONDS = 540;

async function processesOfGroup(group) {
  const { stdout } = await runProgram("ps", ["-A", "-o", "pgid=,stat=,comm="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.filter(([pgid, state]) => Number(pgid) === group && !state.startsWith("Z")).map((row) => row.at(-1));
}

test(
  "the demo tells its whole story; --keep leaves it up; an interrupt leaves nothing",
  async () => {
    const temporary = scratchFolder("demo-test");
    rmSync(REPORT, { force: true });
    // In a process group of its own, so that whatever it starts can be found.
    const options = { cwd: ROOT, env: { ...process.env, TMPDIR: temporary, NO_COLOR: "1" }, detached: true };
    const demo = tieToThisProcess(spawn(process.execPath, ["dev/demo/main.ts", "--keep"], options));
    const ended = once(demo, "exit");
    let output = "";
    for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (chunk) => (output += chunk));

    try {
      await Promise.race([ended, eventually(() => expect(output).toContain("get deployments"), SLOW_MACHINE_SECONDS)]);
      expect(demo.exitCode, output).toBeNull();
      // The demo checks each of its claims itself, and ends at a false one.
      expect(output.match(/^\d(?=\. )/gm).join("")).toBe("123456");
      expect(output).toContain("✓ the fleet has found the old key");
      expect(readFileSync(REPORT, "utf8")).toContain("lost health");

      const printedCommands = output
        .slice(output.indexOf("It is yours"))
        .match(/^ {2}.+$/gm)
        .join("\n");
      const pasted = await runProgram("sh", ["-ec", `${printedCommands}\nfieldwarden fleet report --file -`], {
        env: { PATH: process.env.PATH, HOME: temporary },
      });
      expect(pasted, pasted.stderr).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/3 registered.*\nweb /s),
      });
      // Deadlines and --since would be wrong on any clock but the fleet's.
      expect(Date.parse(/"generatedAt":"(.+?)"/.exec(pasted.stdout)[1])).toBeGreaterThan(Date.now());
      expect(await processesOfGroup(demo.pid)).toContain("etcd");
    } finally {
      // To the demo alone: it must end the others itself.
      demo.kill("SIGINT");
      await ended;
    }
    await eventually(async () => expect(await processesOfGroup(demo.pid)).toEqual([]));
    expect(readdirSync(temporary).filter((name) => name.startsWith("fieldwarden-"))).toEqual([]);
  },
  (SLOW_MACHINE_SECONDS + 60) * 1000,
);
