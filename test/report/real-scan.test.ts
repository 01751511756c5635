import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Actors, APPLIER } from "../../dev/actors.ts";
import { startControlPlane } from "../../dev/control-plane.ts";
import { CLI } from "../../dev/local-stack/local-stack.ts";
import { runProgram } from "../../dev/run-program.ts";
import { startBrowser } from "./browser.ts";

const [browser, plane] = await Promise.all([startBrowser(), startControlPlane({ name: "it's-prod" })]);
afterAll(() => Promise.all([browser.stop(), plane.stop()]));

function shell(command) {
  const env = { PATH: process.env.PATH, KUBECONFIG: plane.kubeconfigs.fieldwarden, XDG_STATE_HOME: plane.folder, CLI };
  return runProgram("bash", ["-c", `fieldwarden() { node "$CLI" "$@"; }; ${command}`], { env, cwd: plane.folder });
}

test("the command on the page of a real scan, pasted into a shell, makes the repair that the page showed", async () => {
  const actors = await Actors.inNewNamespace(plane, "shop");
  const settings = (data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data });
  const [before, after] = [settings({ kept: "yes", banner: "<b>Sale</b>" }), settings({ kept: "yes" })];
  await actors.upgradeOverStaleOwner(before, after);
  writeFileSync(join(plane.folder, "my module.json"), JSON.stringify(after));

  const scan = await shell(`fieldwarden scan -n shop --applier ${APPLIER} -f "my module.json" -o html`);
  expect(scan.status, scan.stderr).toBe(1);
  const { page, incidents } = await browser.open(scan.stdout, { hash: "#rule=orphaned-field" });
  expect(await page.locator("del").innerText()).toBe('"<b>Sale</b>"');
  expect(incidents).toEqual([]);

  const fix = await shell(`${await page.locator(".snippet pre").textContent()} --yes`);
  expect(fix.status, fix.stderr).toBe(0);
  expect((await actors.get(after)).data).toEqual(after.data);
});

test("a real scan that may list everything but Deployments is not called clean, and says why", async () => {
  const actors = await Actors.inNewNamespace(plane, "half-seen");
  await actors.clientSideApply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } });
  const { stdout } = await shell("kubectl api-resources --namespaced --output name");
  const types = stdout.split("\n").filter((type) => type && type !== "deployments.apps");
  const role = await shell(`kubectl -n half-seen create role lister --verb get,list --resource ${types} &&
    kubectl -n half-seen create rolebinding lister --role lister --user restricted`);
  expect(role.status, role.stderr).toBe(0);

  const scan = await shell(`fieldwarden scan -n half-seen --kubeconfig restricted.kubeconfig -o html`);
  const { page } = await browser.open(scan.stdout);
  expect(await page.locator(".headline").innerText()).toContain("1 cluster not checked in full");
  expect(await page.locator("#clusters .badge").innerText()).toBe("not checked");
  expect(await page.locator("#clusters tbody").innerText()).toMatch(/could not be listed: deployment/i);
  expect(await page.locator("#coverage p").innerText()).toBe("1 object checked.");
});
