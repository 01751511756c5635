// A walk looks at objects that exist. An upgrade can also fail on a new object, or on what its deployer checks first.

import type { Release } from "../../appliers/release.ts";
import type { RecordedDryRuns } from "../../cluster/dry-run-api.ts";
import { describeRef, identityOf } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import type { PassContext } from "../pass-context.ts";
import { PreflightContext } from "./context.ts";
import { preflightOn } from "./preflight.ts";
import type { PreflightRequest } from "./request.ts";
import type { PreflightResult } from "./result.ts";
import { ABOUT_UPGRADES } from "./ways-out.ts";

/** What a preflight adds to `found`: of the coming version or, with none, of each revision that has `failed`. */
export async function failuresBeyond(
  pass: PassContext,
  recorded: RecordedDryRuns,
  failed: Release[],
  found: Finding[],
): Promise<Finding[]> {
  const { request, tally } = pass;
  const { scope, leftOut = [], manifests: { upgradeTo } = {} } = request;
  const isUnchanged = found.every(({ journalEntry }) => !journalEntry);
  const failuresOf = async (about: Partial<PreflightRequest>): Promise<PreflightResult> => {
    const asked = {
      ...request,
      dryRuns: isUnchanged ? recorded.replaying() : recorded,
      onProgress: undefined,
      ...about,
    };
    return preflightOn(
      new PreflightContext(asked, isUnchanged ? pass.deployers : undefined),
      async (_upgrade, fatal) => fatal,
    );
  };
  const answers: PreflightResult[] = [];
  if (!upgradeTo) {
    for (const { namespace = "", name } of failed.filter((release) => pass.deployers.keeping(release).desired))
      answers.push(await failuresOf({ helmRelease: { namespace, name }, retriesFailed: true }));
  } else if (scope.of === "manifests" && !scope.selector) {
    const answer = await failuresOf({ upgradeTo, running: request.manifests?.current });
    answers.push(answer);
    // Files that name no release may span several, or be a part of one, so doubts about a release as a whole do not count.
    for (const { object, message, unavoidable } of answer.unchecked) {
      if (unavoidable || !(object ?? request.helmRelease) || leftOut.includes(message)) continue;
      tally.count({ reason: "not-tried", detail: object ? `${describeRef(object)}: ${message}` : message });
    }
  }
  for (const detail of leftOut) tally.count({ reason: "not-tried", detail });

  const known = new Set(
    found
      .filter((each) => ABOUT_UPGRADES.includes(each.rule) && each.outcome !== "repaired")
      .map(({ object }) => identityOf(object)),
  );
  const news: Finding[] = [];
  for (const finding of answers.flatMap(({ findings }) => findings)) {
    const { rule, object } = finding;
    // Where files span several releases, none has to adopt another's objects.
    const mayBeAnothers = rule === "helm-adoption" && upgradeTo && !request.helmRelease;
    if (
      known.has(identityOf(object)) ||
      (mayBeAnothers && (await pass.accounts.listersFrom(object.namespace, object)).length > 0)
    )
      continue;
    news.push(finding);
  }
  return news;
}
