import { listed } from "../../basics/words.ts";
import { usesApply } from "../../fields/entries.ts";
import { declares, isSecretData } from "../../fields/manifest.ts";
import { overlaps, type Path } from "../../fields/path.ts";
import type { Diagnosis, DryRunApply, Facts, Rule, Withheld } from "../diagnosis.ts";
import {
  type Drift,
  driftFrom,
  isLeftByFailure,
  isLostToTwin,
  isRewrittenByAppliers,
  mustNotBeSet,
  restoreDeclared,
} from "../drift.ts";
import { findFights } from "../fights.ts";
import type { Reason } from "../finding.ts";
import { ONLY_ON_REQUEST, PAST_A_GUARD } from "../leftovers/claims.ts";
import { isApplied, isServerSide, type LiveObject, revertsEdits } from "../live-object.ts";
import { namesOf, ofClass } from "../owners.ts";

/** What the running version declares, and the object never got. */
export const missedChange: Rule = (live, facts) => {
  const { running } = facts;
  if (!running) return [];
  const refused = running.causes.map(
    ({ path, message }): Diagnosis => ({
      rule: "missed-change",
      paths: [path],
      managers: [],
      blocked: true,
      message: `The server would not take the running version's values: ${message}`,
    }),
  );
  return [...refused, ...driftFrom(live, live.current, running).flatMap((drift) => missed(live, facts, drift))];
};

/** Files that are not the running version would make everything look missed, so nothing else is said of the object. */
export const versionMismatch: Rule = ({ owners }, { mismatches: paths }) => {
  const message =
    "The applier's last apply was of another version than the one given as running, so the object is left alone. Give the version that is really running.";
  return paths.length > 0
    ? [
        {
          rule: "missed-change",
          paths,
          managers: namesOf(ofClass(owners, "applier")),
          message,
          reason: "version-mismatch",
        },
      ]
    : [];
};

function missed(live: LiveObject, facts: Facts, { path, before, after, holders }: Drift): Diagnosis[] {
  const { object, applier, upgradeTo } = live;
  // It may be gone because the upgrade has reached this object already.
  if (!applier || (upgradeTo && before === undefined && !declares(upgradeTo, path))) return [];
  const found = { rule: "missed-change" as const, paths: [path], managers: namesOf([applier, ...holders]) };
  const lacks = before === undefined ? "the object lacks it" : "the object has another value";
  const message = `The running version declares this, and ${lacks}.`;
  const stays = (reason: Reason, withheld: string): Diagnosis[] => [
    { ...found, message, reason, withheld, differences: [{ path, before, after }] },
  ];

  const isFromFailure = before !== undefined && isLeftByFailure(live, path);
  if (before !== undefined && isApplied(live, path) && !isFromFailure) {
    if (usesApply(applier.entry) || live.source === "record" || isRewrittenByAppliers(object, path)) return [];
    return stays("needs-deployer", `${applier.manager} holds that value, so it is not overwritten: deploy again.`);
  }
  // An applier can hold a field that is not stored, such as an empty list.
  if (isApplied(live, path) && !isSecretData(object, path) && usesApply(applier.entry)) return [];
  if (ofClass(holders, "controller", "manual").length > 0) return [];
  if (mustNotBeSet(live, path)) return stays("protected", `It is protected, so it is not set. ${PAST_A_GUARD}`);
  const fights = findFights(live, facts.writes);
  if (fights.some((fight) => !fight.isExact || fight.paths.some((each) => overlaps(each, path)))) {
    return stays("other-owner", `Setting it would join the fight with ${listed(fights.map((fight) => fight.rival))}.`);
  }

  const running = facts.running as DryRunApply;
  const remedy = restoreDeclared(live, running, path);
  if (!remedy)
    return stays(
      "other-owner",
      `It conflicts with a field that stays: ${running.blockers.find(({ kept }) => kept)?.kept}.`,
    );
  const slip = isFromFailure
    ? "A revision that failed has left it."
    : before === undefined &&
      isLostToTwin(live, path) &&
      "The revision before listed it twice, so the upgrade removed both.";
  return [
    {
      ...found,
      message: slip ? `${message} ${slip}` : message,
      evidence: "manifest",
      remedy,
      ...(slip ? {} : whyWithheld(live, path)),
    },
  ];
}

function whyWithheld(live: LiveObject, path: Path): Withheld | undefined {
  const { repairMissedChanges } = live.options.policy;
  // The applier has applied all that its record has, so somebody has removed it since. A removal leaves no owner.
  if (live.source === "record" || live.guardOf(path)) {
    const withheld = `The applier has set it before, so somebody has changed it since. ${ONLY_ON_REQUEST.withheld}`;
    return repairMissedChanges || revertsEdits(live.options) ? undefined : { ...ONLY_ON_REQUEST, withheld };
  }
  const isOff = repairMissedChanges === false && isServerSide(live);
  return isOff
    ? { reason: "policy", withheld: "The policy does not repair missed changes under a server-side applier." }
    : undefined;
}
