import { distinct } from "../../basics/collections.ts";
import { dig, stringifyJson } from "../../basics/json.ts";
import { firstFew, listed, shorten } from "../../basics/words.ts";
import { type KubeObject, refOf } from "../../fields/object.ts";
import { formatPath } from "../../fields/path.ts";
import { type Migration, storedVersionsOf } from "../../kinds/custom-resource-definition.ts";
import type { FieldChange, Finding, Outcome, Reason } from "../../ownership/finding.ts";
import type { PassContext } from "../pass-context.ts";
import { newDefaults } from "./new-defaults.ts";
import { STORED_VERSIONS, VERSIONS } from "./steps.ts";

const DEFAULTS_IN_MESSAGE = 5;
const DEFAULTS_IN_DIFF = 50;
const MAX_VALUE_LENGTH = 100;

interface Migrating {
  context: PassContext;
  live: KubeObject;
  migration: Migration;
}

export function findingOf(
  { context, live, migration }: Migrating,
  outcome: Outcome,
  reason: Reason,
  note = "",
): Finding {
  const isStoredAgain = migration.droppedStored.length > 0;
  const defaults = newDefaults(live, migration).map(({ path, value }) => ({
    path,
    after: shorten(stringifyJson(value), MAX_VALUE_LENGTH),
    owners: [],
  }));
  const changes = [...(isStoredAgain ? [trimOf(live, migration)] : []), ...defaults.slice(0, DEFAULTS_IN_DIFF)];
  const paths = [
    ...(migration.bridge || !isStoredAgain ? [VERSIONS] : []),
    ...(isStoredAgain ? [STORED_VERSIONS] : []),
  ];
  return {
    cluster: context.request.cluster,
    object: refOf(live),
    rule: "crd-version",
    outcome,
    reason,
    paths: paths.map(formatPath),
    managers: [],
    restartsPods: false,
    message: [describeMigration(migration), describeDefaults(live, defaults), note].filter(Boolean).join(" "),
    ...(isStoredAgain ? { evidence: "blocker" } : {}),
    ...(changes.length > 0 ? { changes } : {}),
    ...(outcome === "blocked" ? {} : { irreversible: true }),
  };
}

function trimOf(live: KubeObject, { droppedStored, target }: Migration): FieldChange {
  const stored = storedVersionsOf(live);
  const remaining = distinct([...stored.filter((name) => !droppedStored.includes(name)), target.name]);
  return {
    path: formatPath(STORED_VERSIONS),
    before: JSON.stringify(stored),
    after: JSON.stringify(remaining),
    owners: [],
  };
}

function describeMigration({ droppedStored, target, bridge, isForeseen }: Migration): string {
  if (droppedStored.length === 0) {
    return "Some of its objects have owners recorded under a version that is gone or about to go, which makes every apply fail. They have to be relabelled.";
  }
  if (isForeseen) {
    return `It has retired ${listed(droppedStored)}, in which objects may still be stored. The server will refuse the upgrade that drops that, until every object has been stored again as ${target.name}.`;
  }
  const every = bridge ? `The definition has to serve and store ${target.name} first, and every` : "Every";
  return `The coming definition drops ${listed(droppedStored)}, in which objects may still be stored. ${every} object has to be stored again as ${target.name}.`;
}

function describeDefaults(live: KubeObject, defaults: FieldChange[]): string {
  if (defaults.length === 0) return "";
  const shown = firstFew(
    defaults.map(({ path, after }) => `${path} = ${after}`),
    DEFAULTS_IN_MESSAGE,
  );
  return `That turns on these defaults in each ${dig(live, "spec", "names", "kind")} that does not set them: ${shown}.`;
}
