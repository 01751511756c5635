import { expect, test } from "vitest";
import { renderForPipeline } from "../../../cli/direct/pipeline/render.ts";
import { reportOfPreflight, reportOfScan } from "../../../cli/direct/pipeline/report.ts";
import { finding, helm, removal, result, skipping } from "./findings.ts";

const MARKUP = '```` <img src="x"> @team [a](b) ]]> &amp; \u0000\n# heading';
const marked = removal(MARKUP, { cluster: MARKUP, release: helm(MARKUP), message: MARKUP });
const report = reportOfScan([{ ...skipping("error", MARKUP), cluster: MARKUP, findings: [marked] }], [MARKUP]);

test("in Markdown, text from a cluster stays inside code", () => {
  const text = renderForPipeline("markdown", report);
  const outside = text.replace(/^(`{3,})\w+\n[\s\S]*?\n\1$/gm, "").replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
  expect(text).toContain("@team");
  expect(outside).not.toMatch(/[<@[`]|# heading/);
  expect(text).toMatch(/^## fieldwarden scan: 1 open finding, incomplete\n/);
});

test("Markdown fits in a comment, keeps the worst, and says that it was cut", () => {
  const findings = Array.from({ length: 900 }, (_, n) => removal(`c${n}`, { message: `Message ${n}.` }));
  findings.push(finding("worst", { outcome: "failed" }));
  const text = renderForPipeline("markdown", reportOfScan([result({ findings })]));
  expect(text.length).toBeLessThan(65_536);
  expect(text).toMatch(/shop\/worst[\s\S]*too long for a comment/);
});

test("in JUnit, text from a cluster makes no element and no character that XML forbids", () => {
  const text = renderForPipeline("junit", report);
  const elements = new Set(text.match(/(?<=<)\w+/g));
  expect([...elements]).toEqual(["testsuites", "testsuite", "testcase", "failure", "error", "skipped"]);
  expect(text).not.toMatch(/(?!\n)\p{Cc}|&(?!#\d+;)|\]\]>/u);
});

const counts = (each) =>
  /tests="(\d+)" failures="(\d+)" errors="(\d+)" skipped="(\d+)"/
    .exec(renderForPipeline("junit", each))
    .slice(1)
    .map(Number);
const excepted = { outcome: "reported", reason: "excepted", exception: "OPS-1" };

test("JUnit fails a scan exactly when the command does", () => {
  expect(counts(reportOfScan([result()]))).toEqual([1, 0, 0, 0]);
  expect(counts(reportOfScan([result({ findings: [finding("a", excepted)] })]))).toEqual([2, 0, 0, 1]);
  expect(counts(reportOfScan([skipping("ignored")]))).toEqual([2, 0, 0, 1]);
  expect(counts(reportOfScan([skipping("not-listed")]))).toEqual([1, 0, 1, 0]);
  expect(counts(reportOfScan([result({ findings: [finding("a")] })]))).toEqual([1, 1, 0, 0]);
});

test("JUnit fails a pre-flight only for what is fatal or could not be checked", () => {
  const of = (more) =>
    counts(
      reportOfPreflight([{ cluster: "prod", releases: [], findings: [], sideEffects: [], unchecked: [], ...more }]),
    );
  const findings = [finding("a", { fatal: true }), finding("b"), finding("c", { fatal: true, ...excepted })];
  expect(of({ verdict: "fail", findings })).toEqual([3, 2, 0, 0]);
  const loss = { id: "1", losesData: true, object: finding("a").object, path: ".", message: "m" };
  expect(of({ verdict: "pass", sideEffects: [loss, { ...loss, accepted: true }] })).toEqual([2, 1, 0, 0]);
  expect(of({ verdict: "unknown" })).toEqual([1, 0, 1, 0]);
  const releases = [{ ...helm("web"), verdict: "pass" }];
  expect(of({ verdict: "pass", releases, unchecked: [{ message: "m", unavoidable: true }] })).toEqual([2, 0, 0, 1]);
});
