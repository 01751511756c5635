// What the manual tells people to paste.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PARTS } from "../../cli/fleet/connect/parts.ts";
import { parseSettings } from "../../infra/app/settings.ts";
import { deploymentOf } from "./deployment.ts";
import { EVERY_SETTING } from "./every-setting.ts";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const manual = read("../../docs/deployment.md");
const example = (language) => new RegExp(`\`\`\`${language}\\n([^\`]+)`).exec(manual)[1];

test("the app is the one that the package's tests type-check and synthesise", () => {
  expect(example("ts")).toBe(read("../package/consumer/app.mjs"));
});

test("the settings are valid, and every setting is explained", () => {
  expect(parseSettings(example("json"))).toHaveProperty("network");
  expect(Object.keys(EVERY_SETTING).filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});

test("the log filter is the stack's own", async () => {
  const [{ FilterPattern }] = (await deploymentOf(EVERY_SETTING)).all("AWS::Logs::SubscriptionFilter");
  expect(read("../../docs/platforms.md")).toContain(
    '--filter-pattern "$(fieldwarden fleet connect --only eks-filter)"',
  );
  expect(PARTS["eks-filter"].content({ skippedUsers: [] }).trim()).toBe(FilterPattern);
});
