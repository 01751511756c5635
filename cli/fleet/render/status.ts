import { IGNORE_ANNOTATION } from "../../../shared/appliers/ignore.ts";
import { describeRelease } from "../../../shared/appliers/release.ts";
import { counted } from "../../../shared/basics/words.ts";
import { describeRef, type ObjectRef } from "../../../shared/fields/object.ts";
import { NO_MODULE } from "../../../shared/fleet/model/names.ts";
import type { Hold } from "../../../shared/fleet/model/settings.ts";
import type { ActiveCause } from "../../../shared/fleet/operate/causes.ts";
import type { Need } from "../../../shared/fleet/operate/needs.ts";
import type { ClusterStatus, ClusterView, FleetStatus, ModuleStatus } from "../../../shared/fleet/operate/status.ts";
import { KEEP_ANNOTATION } from "../../../shared/ownership/keep.ts";
import { colours, printable, shortTime } from "../../terminal/style.ts";
import { renderTable } from "../../terminal/table.ts";
import type { QueueDepths } from "../context.ts";
import { describeUndo, renderRollout } from "./rollouts.ts";

const MOST_NAMED = 10;
const DISCOVERED = {
  off: "those that nobody announced are not looked for",
  observe: "those that nobody announced are discovered, and only observed",
  enforce: "those that nobody announced are discovered, and repaired where the mode is enforce",
};

export function renderFleetStatus(status: FleetStatus, queues: QueueDepths): string {
  const { paused, holds, clusters, rollouts, causes, undos } = status;
  const canaries = `${clusters.canaries} ${clusters.canaries === 1 ? "canary" : "canaries"}`;
  const summary = [
    `${colours.bold("Mode")}      ${describeMode(status)}`,
    `${colours.bold("Releases")}  ${DISCOVERED[status.discovered]}`,
    `${colours.bold("Clusters")}  ${clusters.total} registered, ${canaries}, ${clusters.unreachable.length} unreachable`,
    `${colours.bold("Queue")}     ${counted(queues.waiting, "work item")}, ${counted(queues.deadLetters, "dead letter")}`,
  ];
  const warnings = [
    ...(paused ? [`Paused since ${shortTime(paused.since)}: ${paused.reason}`] : []),
    ...holds.map(describeHold),
    ...(clusters.total > 1 && clusters.canaries === 0
      ? ["No cluster is labelled canary=true, so each repair begins in a later wave."]
      : []),
    ...some(clusters.expiring, (cluster) => `${cluster.name}: ${describeExpiry(cluster)}`),
    ...some(clusters.unreachable, ({ name, unreachable }) => `${name} is unreachable: ${unreachable?.reason}`),
    ...some(clusters.notFullyChecked, describeNotChecked),
    ...some(status.ignored, ({ cluster, object }) => `${cluster}: ${describeIgnored(object)}`),
  ];
  const moving = causes.filter(({ state }) => state === "trial" || state === "spreading");
  const others = undos.filter(({ id }) => !rollouts.some((rollout) => rollout.id === id));
  const sections = [
    summary,
    describeNeeds(status.needs),
    warnings.map(warning),
    ...rollouts.map((rollout) => [renderRollout(rollout)]),
    some(moving, describeCause),
    some(others, (job) => `${colours.bold(`Undo ${job.id}`)}: ${describeUndo(job)}`),
  ];
  if (rollouts.length + moving.length + others.length === 0) sections.push(["No repair is under way."]);
  return paragraphs(sections);
}

export function renderClusterStatus({ cluster, health, modules, needs }: ClusterStatus): string {
  const { name, wave, credential, lastEventAt, unreachable } = cluster;
  const facts = [
    `${colours.bold(name)}, in wave ${wave}, at ${printable(credential.server)}`,
    `Last audit event kept: ${lastEventAt ? shortTime(lastEventAt) : "none"}`,
  ];
  const warnings = [
    ...(unreachable
      ? [`Unreachable since ${shortTime(unreachable.since)}; the next try is at ${shortTime(unreachable.retryAt)}.`]
      : []),
    ...(cluster.expiresSoon ? [describeExpiry(cluster)] : []),
    ...(unreachable
      ? []
      : health.notChecked.map((reason) => `${health.state === "partial" ? "Not fully" : "Not"} checked: ${reason}`)),
    ...some(health.ignored, describeIgnored),
  ];
  return paragraphs([[...facts, ...warnings.map(warning)], describeNeeds(needs), ...modules.map(describeModule)]);
}

export function renderNoFindings(notChecked: FleetStatus["clusters"]["notFullyChecked"]): string {
  return ["There are no findings.", ...some(notChecked, describeNotChecked).map(warning)].join("\n");
}

function describeNotChecked({ name, reason }: { name: string; reason: string }): string {
  return `${name} is not fully checked: ${reason}`;
}

export function renderClusters(clusters: ClusterView[]): string {
  if (clusters.length === 0) return 'There are no such clusters. "fieldwarden fleet register" adds one.';
  const rows = clusters.map(({ name, wave, mode = "inherit", unreachable, holds, labels }) => [
    name,
    wave,
    mode,
    unreachable ? colours.red("unreachable") : holds.length > 0 ? "on hold" : "ok",
    printable(
      Object.entries(labels)
        .map((pair) => pair.join("="))
        .join(","),
    ),
  ]);
  return renderTable(["NAME", "WAVE", "MODE", "STATE", "LABELS"], rows);
}

function describeMode({ mode, policyRollout }: FleetStatus): string {
  if (mode === "observe") return 'observe: repairs are planned, not written; see "fieldwarden fleet enforce"';
  return policyRollout ? `enforce; what the latest policy allows is spreading as rollout ${policyRollout}` : mode;
}

function describeModule(status: ModuleStatus): string[] {
  const { module, running, upcoming, phase, checkedAt, dueAt, soakingUntil, obstacles, openFindings, corrected } =
    status;
  const versions = [running, upcoming && `(${upcoming} is ${phase})`].filter(Boolean).join(" ");
  const title = module === NO_MODULE ? "Outside modules" : printable(`${module} ${versions}`.trim());
  const details = [
    `${checkedAt ? `checked at ${shortTime(checkedAt)}` : "not checked yet"}${dueAt ? `, due by ${shortTime(dueAt)}` : ""}`,
    status.discovered &&
      `discovered${status.discovered.length > 0 ? `: ${printable(status.discovered.map(describeRelease).join(", "))}` : ""}`,
    corrected &&
      corrected.to === running &&
      `the cluster showed this version at ${shortTime(corrected.at)}, though ${corrected.from} was on record`,
    soakingUntil && `soaking until ${shortTime(soakingUntil)}`,
    status.undoRequested && "an undo is waiting",
    ...obstacles.map(({ reason }) => colours.yellow(`not repaired: ${printable(reason)}`)),
    obstacles.length === 0 && "the gate is open",
    obstacles.length === 0 &&
      openFindings > 0 &&
      "its findings say why they are only reported: see fieldwarden fleet findings",
    ...status.warnings.map(warning),
  ];
  return [
    `${colours.bold(title)}: ${counted(openFindings, "open finding")}`,
    ...details.filter(Boolean).map((line) => `  ${line}`),
  ];
}

function describeHold({ module = "Every module", until, reason }: Hold): string {
  return `${module} is on hold until ${shortTime(until)}: ${reason}`;
}

function describeExpiry({ credential: { expiresAt = "" } }: ClusterView): string {
  const tense = Date.parse(expiresAt) <= Date.now() ? "expired" : "expires";
  return `The credential ${tense} at ${shortTime(expiresAt)}: register or import it again.`;
}

function describeNeeds(needs: Need[]): string[] {
  if (needs.length === 0) return [];
  const describe = ({ message, command }: Need): string => `${colours.red(`! ${printable(message)}`)}\n    ${command}`;
  return [colours.bold("A person is needed:"), ...some(needs, describe)];
}

function describeCause({ id, module, title, state, note }: ActiveCause): string {
  const stage = state === "trial" ? "is tried on one cluster first" : "is spreading";
  return `${colours.bold(`Cause ${id}`)}, ${printable(title)} in ${module}, ${stage}${note ? `: ${printable(note)}` : ""}`;
}

function describeIgnored(object: ObjectRef): string {
  return `${describeRef(object)} keeps what an undo put back, until its annotation ${KEEP_ANNOTATION} (or, from an earlier undo, ${IGNORE_ANNOTATION}) is taken off.`;
}

function some<Item>(items: Item[], describe: (item: Item) => string): string[] {
  const rest = items.length > MOST_NAMED ? [`…and ${items.length - MOST_NAMED} more like these.`] : [];
  return [...items.slice(0, MOST_NAMED).map(describe), ...rest];
}

function warning(text: string): string {
  return colours.yellow(`! ${printable(text)}`);
}

function paragraphs(sections: string[][]): string {
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
