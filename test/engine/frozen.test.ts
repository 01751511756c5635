import { expect } from "vitest";
import { CLI } from "../../dev/local-stack/local-stack.ts";
import { runProgram } from "../../dev/run-program.ts";
import { runDirectCommands } from "../frozen/direct-commands.ts";
import { lostKeys, sample } from "../frozen/samples.ts";
import { test } from "../support/scene.ts";

test("the direct commands print every JSON key that the release printed", async ({ scene }) => {
  const { folder, kubeconfigs } = scene.access;
  const env = { ...process.env, XDG_STATE_HOME: folder, KUBECONFIG: kubeconfigs.fieldwarden };
  const printed = await runDirectCommands(scene, async (args) => {
    const { status, stdout, stderr } = await runProgram(process.execPath, [CLI, ...args], { env });
    expect(status, stderr).toBeLessThan(2);
    return stdout;
  });
  // CHANGELOG.md names the one key that has gone.
  const advice = ["", ".kapp", ".argocd", ".flux"].map((key) => `.scan --audit-log.findings[].advice${key}`);
  expect(lostKeys(sample("printed/direct.json"), printed)).toEqual(advice);
});
