import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { describeSize, LIMITS } from "../../../shared/formats/limits.ts";

test("the manual states each limit as it is", () => {
  const page = readFileSync(new URL("../../../docs/limits.md", import.meta.url), "utf8");
  const stated = [...page.matchAll(/^\| `(\w+)` +\| (.+?) +\|/gm)].map(([, name, limit]) => [name, limit]);
  const actual = Object.entries(LIMITS).map(([name, limit]) => [
    name,
    name.endsWith("Bytes") ? describeSize(limit) : limit.toLocaleString("en"),
  ]);
  expect(stated).toEqual(actual);
});
