import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { acceptCommand } from "../../../cli/direct/command-text.ts";
import { exitStatusOf } from "../../../cli/direct/result.ts";
import { selectionOf, unmatched } from "../../../cli/direct/selection.ts";
import { renderSummary } from "../../../cli/direct/summary.ts";
import { renderFindings } from "../../../cli/terminal/findings.ts";
import { finding, held, helm, removal, result, skipping } from "./findings.ts";

const table = (...args) => stripVTControlCharacters(renderFindings(...args));
const summary = (each) => stripVTControlCharacters(renderSummary(each));

test("releases and objects are ordered by their worst finding", () => {
  const text = table([
    finding("a", { release: helm("quiet") }),
    removal("b"),
    held("c"),
    finding("d", { release: helm("stuck"), outcome: "blocked" }),
  ]);
  expect(text.match(/(?<=release shop\/|ConfigMap shop\/)\w+/g)).toEqual(["stuck", "d", "web", "c", "b", "quiet", "a"]);
});

test("findings that only change owners are shown once, also across releases", () => {
  const text = table(Array.from({ length: 21 }, (_, n) => finding(`c${n}`, { release: helm(`r${n % 7}`) })));
  expect(text).toContain("In 7 releases (prod)\n\n  planned stale-owner on 21 objects\n");
  expect(text.split("\n").length).toBeLessThan(8);
});

test("no changed value, and no object whose values change, is left out", () => {
  const changes = Array.from({ length: 30 }, (_, n) => ({ path: `.data.k${n}`, before: "1", owners: [] }));
  const names = ["a", "b", "c", "d", "e", "f"];
  const text = table([removal("many", { changes, paths: [".image"] }), ...names.map((name) => removal(name))]);
  for (const words of ["- .data.k29: 1", ".image", "on 6 objects", ...names.map((name) => `shop/${name}`)])
    expect(text).toContain(words);
});

test("an edit shows who made it, when, and both values", () => {
  const editors = [{ manager: "kubectl-set", user: "ana", time: "2026-03-01T14:22:33.120Z" }];
  const changes = [{ path: ".image", before: '"debug"', after: '"1.0"', owners: [] }];
  expect(table([finding("a", { rule: "manual-edit", outcome: "reported", editors, changes })])).toMatch(
    /Last edited by ana with kubectl-set at 2026-03-01T14:22:33Z\.\s+\.image\s+- +live: +"debug"\s+\+ +declared: "1\.0"/,
  );
});

test("a held finding has its id, its risks, and the command that accepts it", () => {
  const commandFor = acceptCommand({ allNamespaces: true, allContexts: true, policy: "my policy", set: ["pw=x"] }, []);
  const text = table([held("a")], { commandFor });
  expect(text).toContain("held orphaned-field (id id-a)");
  expect(text).toContain("! Risk: Deployment billing requires this key.");
  expect(text).toContain(
    "fieldwarden fix --context=prod --namespace=shop '--set=<as before>' '--policy=my policy' --only=id-a --accept=id-a",
  );
});

test("advice is shown for the deployer at hand alone", () => {
  const advice = { kapp: "rebaseRules", argocd: "ignoreDifferences", flux: "ignore" };
  const text = table([finding("a", { outcome: "reported", advice, deployerAdvice: "ignoreDifferences" })]);
  expect([text.includes("ignoreDifferences"), text.includes("rebaseRules")]).toEqual([true, false]);
});

test.each([
  ["a clean cluster", result(), 0, true],
  ["an object that was undone", skipping("undone"), 0, true],
  ["a kind that could not be listed", skipping("not-listed"), 1, false],
  ["an unfinished upgrade", skipping("upgrading"), 1, false],
  ["an upgrade that has been cleared", { ...skipping("upgrading"), expectsUpgrade: true }, 0, true],
  ["a damaged record", skipping("unreadable-record"), 1, false],
  ["an error", result({ errors: ["down"] }), 2, false],
  ["nothing checked", result({ coverage: { checked: 0, skipped: [] }, checkedNothing: true }), 1, false],
  ["an excepted finding", result({ findings: [held("a", { reason: "excepted", exception: "OPS-1" })] }), 0, false],
])("%s: its exit status, and whether it is called clean", (_, each, status, isClean) => {
  expect([exitStatusOf([each]), summary(each).includes("no findings")]).toEqual([status, isClean]);
});

test("the summary counts what was skipped, and tells of missing rights once", () => {
  const findings = ["a", "b"].map((name) => finding(name, { outcome: "reported", reason: "no-rights" }));
  const text = summary({ ...skipping("undone", "Take the annotation off."), findings });
  expect(text).toContain("2 objects (undone): Take the annotation off.");
  expect(text.match(/right to patch/g)).toHaveLength(1);
});

test("--accept all obeys --only, and an accepted id does not need it", () => {
  const narrow = selectionOf({ accept: ["all", "id-b"], only: ["id-a"] });
  const each = ["a", "b", "c"].map((name) => held(name));
  expect([each.map(narrow.accepts), each.map(narrow.selects)]).toEqual([
    [true, true, false],
    [true, true, false],
  ]);
  expect(selectionOf({ only: ["id-a"] }).accepts(each[0])).toBe(false);
});

test("an --accept or --only that has no effect is named", () => {
  const options = { accept: ["id-a", "id-b", "gone"], only: ["orphaned-field", "manual-edit", "orphan"] };
  expect(unmatched(options, [held("a"), removal("b")])).toEqual([
    "--accept id-b: that finding is planned, not held",
    expect.stringContaining("--accept gone: no finding has that id"),
    "--only manual-edit: that rule has no finding here",
    expect.stringMatching(/--only orphan: .* The rules are orphaned-field/),
  ]);
});
