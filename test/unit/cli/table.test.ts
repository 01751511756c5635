import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { baselineOf } from "../../../cli/direct/baseline.ts";
import { shown } from "../../../cli/direct/command-text.ts";
import { exitStatusOf } from "../../../cli/direct/result.ts";
import { selectionOf, statusOfSelection, unmatched } from "../../../cli/direct/selection.ts";
import { renderSummary } from "../../../cli/direct/summary.ts";
import { renderAttention } from "../../../cli/terminal/attention.ts";
import { renderBriefly } from "../../../cli/terminal/brief.ts";
import { renderFindings } from "../../../cli/terminal/findings.ts";
import { contrasted } from "../../../shared/ownership/redaction.ts";
import { finding, held, helm, removal, result, skipping } from "./findings.ts";

const table = (...args) => stripVTControlCharacters(renderFindings(...args));
const summary = (each) => stripVTControlCharacters(renderSummary(each));

test("releases and objects are ordered by their worst finding", () => {
  const text = table([
    finding("a", { release: helm("quiet") }),
    removal("b"),
    held("c"),
    finding("d", { release: helm("stuck"), outcome: "blocked", fatal: true }),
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
  const text = table([shown(held("a"), { allNamespaces: true, allContexts: true, policy: "my policy" })]);
  expect(text).toContain("held orphaned-field (id id-a)");
  expect(text).toContain("! Risk: Deployment billing requires this key.");
  expect(text).toContain(
    "fieldwarden fix configmap/a --context=prod --namespace=shop '--policy=my policy' --only=id-a --accept=id-a",
  );
});

const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name: "reader" };
const edit = { outcome: "reported", reason: "needs-revert-edits" };
const wayOut = {
  purpose: "To make it",
  isPipeline: true,
  commands: [
    ["helm", "get", "manifest", "web"],
    ["kubectl", "create", "-f", "-"],
  ],
};

test.each([
  [
    { object: role, ...edit },
    { allNamespaces: true },
    "fieldwarden fix clusterrole.rbac.authorization.k8s.io/reader --context=prod --revert-edits --only=id-a",
  ],
  [
    {},
    { namespace: "other", filename: ["m"] },
    "fieldwarden fix configmap/shop/a --context=prod --namespace=other --filename=m --only=id-a",
  ],
  [
    { fatal: true },
    { upgradeTo: ["c"] },
    "fieldwarden fix configmap/a --context=prod --namespace=shop --upgrade-to=c --helm-release=shop/web --only=id-a",
  ],
  [
    { outcome: "reported", wayOut },
    { kubeconfig: "k" },
    "helm get manifest web --kube-context=prod --kubeconfig=k | kubectl create -f - --context=prod --kubeconfig=k",
  ],
  [{ outcome: "repaired" }, {}, undefined],
  [{}, { upgradeTo: ["c"], set: ["password=x"] }, undefined],
])("a command names one object and repeats the evidence (%#)", (more, options, command) => {
  const result = shown(finding("a", more), options);
  expect([result.command, JSON.stringify(result).includes("password=x")]).toEqual([command, false]);
});

test("the first screen has a line for each release, the worst first, and owners take no more", () => {
  const findings = [
    ...["a", "b"].map((name) => finding(name, { release: helm("quiet") })),
    removal("c"),
    finding("d", { release: helm("stuck"), rule: "stuck-release", outcome: "reported" }),
  ];
  expect(stripVTControlCharacters(renderAttention(findings)).split("\n").slice(1)).toEqual([
    "shop/stuck (helm)  cannot upgrade  The release is stuck",
    "shop/web (helm)    differs         ConfigMap c keeps fields that were dropped",
    "shop/quiet (helm)  owners only     Fields of 2 objects still belong to kubectl",
  ]);
  expect(renderBriefly(findings)).not.toContain("quiet");
});

test("among many findings, each is named, and what stops an upgrade is shown in full", () => {
  const many = Array.from({ length: 20 }, (_, index) => removal(`c${index}`));
  const text = renderBriefly([...many, removal("last", { fatal: true })].map((each) => shown(each, {})));
  expect([text.match(/ConfigMap \w+ keeps/g).length, text.match(/fieldwarden fix/g).length]).toEqual([21, 9]);
  expect(text).toContain("fix configmap/last");
});

test("long values show where they differ, and pods that will start are told of", () => {
  const [before, after] = ["old", "new"].map((word) => `${"x".repeat(500)}${word}${"y".repeat(500)}`);
  const [now, then] = contrasted(before, after, 300);
  const changes = [
    { path: ".data.a", before: now, after: then },
    { path: ".spec.replicas", before: "0", after: "2" },
  ];
  const scaled = shown(removal("a", { changes }), {});
  expect(renderBriefly([scaled])).toMatch(/pods will start.*…x+oldy+… → …x+newy+…/s);
  expect(scaled.message).toContain("pods will start");
});

test("a baseline lets its own findings pass, unless the policy excepted them or they have become fatal", () => {
  const status = (then, now) => exitStatusOf(baselineOf({ findings: [then] })([result({ findings: [now] })]));
  expect(status(removal("a"), removal("a"))).toBe(0);
  expect(status(removal("a"), removal("b"))).toBe(1);
  expect(status(removal("a"), removal("a", { fatal: true }))).toBe(1);
  expect(status(removal("a", { reason: "excepted" }), removal("a"))).toBe(1);
  const gap = (reason) => exitStatusOf(baselineOf({ findings: [], ...skipping(reason) })([skipping(reason)]));
  expect([gap("upgrading"), gap("not-listed")]).toEqual([0, 1]);
});

test("with --only, the status speaks of what was asked for", () => {
  const results = [result({ findings: [removal("a", { outcome: "repaired" }), finding("b")] })];
  const asked = ["id-a", "orphaned-field", "id-b", "stale-owner", "id-gone"];
  expect(asked.map((word) => statusOfSelection({ only: [word] }, results))).toEqual([0, 0, 1, 1, 1]);
});

test("the deployer's advice is shown", () => {
  expect(table([finding("a", { outcome: "reported", deployerAdvice: "ignoreDifferences" })])).toContain(
    "ignoreDifferences",
  );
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
    expect.stringMatching(/--only orphan: the rules are orphaned-field/),
  ]);
});
