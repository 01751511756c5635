// Tries one write of an upgrade, and says what came of it.

import { requestsOf } from "../../appliers/requests/deployer.ts";
import type { Unchecked, Upgrade, Write } from "../../appliers/upgrade.ts";
import { dig, type Json, listAt } from "../../basics/json.ts";
import { type Address, ApiError } from "../../cluster/kube-api.ts";
import { groupOf, identityOf, type KubeObject, refOf, versionOf } from "../../fields/object.ts";
import { valueAt } from "../../fields/path.ts";
import { agreeOn, isDefinition } from "../../kinds/custom-resource-definition.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { lacksRights, wordsOf } from "../refusal.ts";
import {
  declaredTwice,
  type Failure,
  failuresOf,
  hookInTheWay,
  missingNamespace,
  notAdopted,
  notServed,
} from "./failures.ts";
import { type Attempt, type Prediction, predictCreate, predictRecreate, predictUpdate } from "./predict.ts";
import type { PreflightRequest } from "./request.ts";
import type { Effect } from "./result.ts";
import { sideEffectsOf } from "./side-effects.ts";

export interface Checked {
  /** What the server would store. There is none for a write that is refused, or was not tried. */
  result?: KubeObject | undefined;
  isRecreated?: boolean | undefined;
  failures?: Failure[];
  sideEffects?: Effect[];
  unchecked?: Unchecked[];
}

const MISSING_NAMESPACE = /^namespaces ".*" not found$/;

export async function checkWrite(request: PreflightRequest, upgrade: Upgrade, write: Write): Promise<Checked> {
  const { manifest, address, live } = write;
  try {
    if (write.error) throw write.error;
    if (!address) return unserved(upgrade, write);
    const attempt = {
      dryRuns: request.dryRuns,
      address,
      requests: requestsOf(write.deployer, manifest, live),
      coming: manifest,
    };
    const checked = await (live
      ? checkExisting(upgrade, attempt, write, live)
      : checkNew(request, upgrade, attempt, write));
    if (!write.hook || !kindOf(manifest).runsToCompletion) return withRemark(write, checked);
    return { ...checked, ...untried(write, "This hook was not run, and the upgrade fails if it does.") };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (awaitsSibling(upgrade, error.message)) return untried(write, NEEDS_SIBLING);
    const advice = lacksRights(error) ? " A dry run takes the same right as the real write." : "";
    return {
      unchecked: [{ object: refOf(manifest), message: `It could not be tried: ${wordsOf(error, manifest)}.${advice}` }],
    };
  }
}

function withRemark({ deployer, manifest, live }: Write, checked: Checked): Checked {
  const { result, sideEffects = [] } = checked;
  const message = result && deployer.profile.remarkOn?.(deployer, manifest, result);
  return message
    ? { ...checked, sideEffects: [...sideEffects, { type: "not-applied", live: live ?? manifest, path: ".", message }] }
    : checked;
}

const NEEDS_DEFINITION = "The upgrade brings its definition, so it cannot be tried beforehand.";
const NEEDS_SIBLING = "It cannot be tried until another object that the upgrade brings exists.";

async function checkExisting(upgrade: Upgrade, attempt: Attempt, write: Write, live: KubeObject): Promise<Checked> {
  const { manifest, current, failed, hook, deployer, requiredMarks = [] } = write;
  const recreation: Effect[] = [
    { type: "deleted", live, path: ".", message: "The deployer deletes this object and creates it anew." },
  ];
  if (hook?.isDeletedFirst) {
    const checked = judged(upgrade, { ...write, live: undefined }, await predictRecreate(attempt));
    return { ...checked, sideEffects: recreation.map((effect) => ({ ...effect, isRoutine: true })) };
  }
  if (hook && !hook.isAppliedOver && attempt.requests.create(manifest).method === "create")
    return { failures: [hookInTheWay()] };

  const prediction = await predictUpdate(attempt, live, current);
  const { failures = [], unchecked } = judged(upgrade, write, prediction);
  const lacking = requiredMarks.filter(({ path, value }) => valueAt(live, path) !== value);
  if (lacking.length > 0)
    return { failures: [notAdopted(live, lacking, upgrade.release, deployer.profile), ...failures], unchecked };
  // The deletion comes first, so it happens also if the creation then fails.
  if (prediction.isRecreated) return { failures, unchecked, isRecreated: true, sideEffects: recreation };
  if (failures.length > 0) return { failures, unchecked };
  const { result } = prediction;
  if (result?.metadata.deletionTimestamp && listAt(result, "metadata", "finalizers").length === 0) {
    const message = "This object is being deleted, and the upgrade takes off its last finalizer.";
    return { unchecked, sideEffects: [{ type: "deleted", live, path: ".", message }] };
  }
  return {
    unchecked,
    result,
    sideEffects:
      result &&
      sideEffectsOf({
        live,
        result,
        current,
        failed,
        coming: manifest,
        manager: write.takesOver ? "" : deployer.manager,
      }),
  };
}

async function checkNew(request: PreflightRequest, upgrade: Upgrade, attempt: Attempt, write: Write): Promise<Checked> {
  const isSame = ({ manifest }: Write): boolean => identityOf(refOf(manifest)) === identityOf(refOf(write.manifest));
  // Such a deployer takes the second for an object of the release, and finds no earlier version of it.
  if (
    upgrade.refusesTwins &&
    !write.hook &&
    upgrade.writes.find((each) => !each.comesFirst && isSame(each)) !== write &&
    !write.comesFirst
  )
    return { failures: [declaredTwice()] };
  try {
    return judged(upgrade, write, await predictCreate(attempt));
  } catch (error) {
    if (!(error instanceof ApiError) || !MISSING_NAMESPACE.test(error.message)) throw error;
  }
  const { namespace = "" } = attempt.address;

  const isBrought = upgrade.writes
    .slice(0, upgrade.isInOrder ? upgrade.writes.indexOf(write) : undefined)
    .some(({ manifest }) => manifest.kind === "Namespace" && manifest.metadata.name === namespace);
  if (!isBrought && upgrade.createsNamespace !== namespace) return { failures: [missingNamespace(namespace)] };

  const existing = upgrade.writes.find(({ live }) => live?.metadata.namespace)?.live?.metadata.namespace;
  const standIn = existing ?? (request.defaultNamespace === namespace ? "default" : request.defaultNamespace);
  const address: Address = { ...attempt.address, namespace: standIn };
  const coming = { ...attempt.coming, metadata: { ...attempt.coming.metadata, namespace: standIn } };
  const prediction = await predictRecreate({ ...attempt, address, coming });
  if (!prediction.causes.some(({ message }) => message.includes(" is forbidden: ")))
    return judged(upgrade, write, prediction);
  return untried(
    write,
    `Its namespace does not exist yet, and the quota or policy of ${standIn} does not let it be tried there.`,
  );
}

/** A refusal counts only if the rest of the upgrade will not have changed the answer by then. */
function judged(upgrade: Upgrade, write: Write, prediction: Prediction): Checked {
  const definition = definitionFor(upgrade, write.manifest);
  const schemaIn = (object: KubeObject | undefined): Json | undefined =>
    dig(servedVersion(object, write.manifest), "schema", "openAPIV3Schema");
  const [next, now] = [schemaIn(definition?.manifest), schemaIn(definition?.live)];
  if (definition && !agreeOn(now, next, [])) {
    const causes = prediction.causes.filter(({ path }) => agreeOn(now, next, path));
    const failures = failuresOf({ ...prediction, causes }, write);
    return { failures, ...untried(write, "The upgrade changes its definition, so it cannot be validated beforehand.") };
  }
  if (prediction.causes.some(({ message }) => awaitsSibling(upgrade, message))) return untried(write, NEEDS_SIBLING);
  return { failures: failuresOf(prediction, write), result: prediction.result };
}

function unserved(upgrade: Upgrade, write: Write): Checked {
  if (definitionFor(upgrade, write.manifest)?.comesFirst) return untried(write, NEEDS_DEFINITION);
  const isBrought = definitionFor(upgrade, write.manifest) !== undefined;
  if (!isBrought && !write.servedAs && upgrade.kinds === "may-be-installed") {
    const message =
      "Its kind is not served. If the install brings the definition, give that with another --upgrade-to.";
    return { unchecked: [{ object: refOf(write.manifest), message }] };
  }
  if (!isBrought || (upgrade.kinds === "looked-up-first" && !write.hook?.comesLast))
    return { failures: [notServed(write, isBrought)] };
  return untried(write, NEEDS_DEFINITION);
}

/** The upgrade's own definition of the manifest's kind and version. */
function definitionFor({ writes }: Upgrade, manifest: KubeObject): Write | undefined {
  return writes.find((write) => defines(write.manifest, manifest));
}

function defines(definition: KubeObject, manifest: KubeObject): boolean {
  return (
    isDefinition(definition) &&
    dig(definition, "spec", "group") === groupOf(manifest.apiVersion) &&
    dig(definition, "spec", "names", "kind") === manifest.kind &&
    servedVersion(definition, manifest) !== undefined
  );
}

function servedVersion(definition: KubeObject | undefined, { apiVersion }: KubeObject): Json | undefined {
  const versions = dig(definition, "spec", "versions");
  const isIt = (version: Json): unknown => dig(version, "name") === versionOf(apiVersion) && dig(version, "served");
  return Array.isArray(versions) ? versions.find(isIt) : undefined;
}

/** Admission looks up what an object refers to, such as a pod's service account or a binding's role. */
function awaitsSibling({ writes }: Upgrade, message: string): boolean {
  return writes.some(({ live, manifest: { kind, metadata } }) => {
    const isMissed =
      message.includes(`"${metadata.name}" not found`) || message.includes(`with name ${metadata.name} was found`);
    return !live && isMissed && message.toLowerCase().includes(kind.toLowerCase());
  });
}

function untried({ manifest }: Write, message: string): Checked {
  return { unchecked: [{ object: refOf(manifest), message, unavoidable: true }] };
}
