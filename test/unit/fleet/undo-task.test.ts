import { expect, test } from "vitest";
import { undoTaskOf } from "../../../shared/fleet/store/checks.ts";

test.each([
  ["written", 1],
  ["abandoned", 0],
])("an undo of an entry that turns out %s has %i pending", (state, pending) => {
  const placed = { cluster: "eu-1", module: "shop" };
  const request = { askedAt: "2027-01-01T00:00:00Z", entries: ["a"] };
  expect(undoTaskOf(placed, request, [{ ...placed, id: "a", state }], new Set())).toMatchObject({ pending });
});
