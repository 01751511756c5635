// Says whether the real deployer's upgrade will go through. It only reads and dry-runs.

import pMap from "p-map";
import { refOf } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import { exceptionFor, inForce, withException } from "../../ownership/policy/policy-exceptions.ts";
import { digestOf } from "../findings.ts";
import { checkWrite } from "./check-write.ts";
import { OBJECTS_AT_ONCE, PreflightContext } from "./context.ts";
import { findUpgrades } from "./find-upgrades.ts";
import type { PreflightRequest } from "./request.ts";
import { type PreflightResult, verdictOf, worstVerdict } from "./result.ts";
import { type Report, type Upgrade, untriedUpgrade } from "./upgrade.ts";
import { withWaysOut } from "./ways-out.ts";

const RELEASES_AT_ONCE = 2;

/** Throws only if the cluster cannot be reached. */
export async function runPreflight(request: PreflightRequest): Promise<PreflightResult> {
  const upgrades = await findUpgrades(new PreflightContext(request));
  if (upgrades.length === 0) {
    const where = request.allNamespaces ? "the cluster" : `namespace ${request.defaultNamespace}`;
    return check(request, untriedUpgrade(undefined, `No release was found in ${where}.`));
  }
  let done = 0;
  const checkNext = async (find: (typeof upgrades)[number]): Promise<PreflightResult> => {
    const result = await check(request, await find());
    request.onProgress?.({ done: ++done, total: upgrades.length });
    return result;
  };
  const results = await pMap(upgrades, checkNext, { concurrency: RELEASES_AT_ONCE });
  return {
    verdict: worstVerdict(results.map(({ verdict }) => verdict)),
    releases: results.flatMap(({ releases }) => releases),
    findings: results.flatMap(({ findings }) => findings),
    sideEffects: results.flatMap(({ sideEffects }) => sideEffects),
    unchecked: results.flatMap(({ unchecked }) => unchecked),
  };
}

async function check(request: PreflightRequest, upgrade: Upgrade): Promise<PreflightResult> {
  const { cluster, policy, leftOut = [], concurrency = OBJECTS_AT_ONCE } = request;
  const { release, writes, known } = upgrade;
  const tried = await pMap(
    writes,
    async (write): Promise<Report> => {
      const { failures = [], sideEffects = [], unchecked = [] } = await checkWrite(request, upgrade, write);
      return { failures: failures.map((each) => ({ ...each, object: refOf(write.manifest) })), sideEffects, unchecked };
    },
    { concurrency },
  );
  const reports = known ? [known, ...tried] : tried;
  const fatal = reports
    .flatMap(({ failures }) => failures)
    .map(
      (failure): Finding => ({ cluster, release, outcome: "blocked", restartsPods: false, fatal: true, ...failure }),
    );
  const findings = (await withWaysOut(request, upgrade, fatal)).map((finding) =>
    withException(finding, exceptionFor(inForce(policy, Date.now()), finding)),
  );
  const unchecked = [...leftOut.map((message) => ({ message })), ...reports.flatMap((report) => report.unchecked)].map(
    (each) => ({ release, ...each }),
  );
  const sideEffects = reports
    .flatMap((report) => report.sideEffects)
    .map(({ live, ...each }) => ({
      id: digestOf([live.metadata.uid, each.type, each.path]).slice(0, 8),
      release,
      object: refOf(live),
      ...each,
    }));
  const verdict = verdictOf({ findings, unchecked });
  const checked = tried.filter((report) => report.unchecked.length === 0).length;
  return { verdict, releases: release ? [{ ...release, verdict, checked }] : [], findings, sideEffects, unchecked };
}
