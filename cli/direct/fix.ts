import { resolve } from "node:path";
import { targetOf } from "../../shared/engine/pass-request.ts";
import type { Gate } from "../../shared/engine/ports.ts";
import { describeRef } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { isHeld } from "../terminal/finding-groups.ts";
import { printable } from "../terminal/style.ts";
import { choose, objectKeyOf } from "./consent.ts";
import { FileJournal } from "./journal.ts";
import type { DirectOptions } from "./options.ts";
import { finish } from "./output.ts";
import { type ClusterResult, findingsIn } from "./result.ts";
import { type Job, prepareJob, preview, runOnClusters, type Writing } from "./run.ts";
import { selectionOf, statusOfSelection, unmatched } from "./selection.ts";

interface Fixed {
  results: ClusterResult[];
  isShown: boolean;
}

export async function fix(objects: string[], given: DirectOptions): Promise<void> {
  const job = { ...(await prepareJob(objects, given)), isRepairing: true };
  const { options } = job;
  const { results, isShown } = options.yes
    ? { results: await repair(job, { gate: announce }), isShown: false }
    : await askFirst(job);
  const findings = findingsIn(results);
  const isUndoable = findings.some(({ journalEntry, irreversible }) => journalEntry && !irreversible);
  const hints = isUndoable ? [`To take this back: fieldwarden undo ${job.run}`] : [];
  const warnings = [...job.inputs.warnings, ...unmatched(options, findings)];
  await finish({ run: job.run, options, results, warnings, hints, isShown });
  process.exitCode = statusOfSelection(options, results);
}

const announce: Gate = async ({ cluster, object, irreversible }) => {
  if (irreversible) console.error(printable(`${cluster}: repairing ${describeRef(object)}; this cannot be undone`));
  return { open: true };
};

async function askFirst(job: Job): Promise<Fixed> {
  const { options } = job;
  const previewed = await preview(job);
  const findings = findingsIn(previewed);
  // Without a terminal, a held repair is a finding like any other, and no reason to fail for lack of an answer.
  const isOffered = (finding: Finding): boolean =>
    finding.outcome === "planned" || (isHeld(finding) && process.stdin.isTTY);
  const offered = findings.filter(isOffered).filter(selectionOf(options).selects);
  if (offered.length === 0) return { results: previewed, isShown: false };
  const chosen = await choose({ findings, offered, verb: "Repair" }, options);
  if (chosen.length === 0) return { results: previewed, isShown: true };

  const repaired = await repairChosen(job, findings, chosen);
  const redone = new Set(chosen.map(objectKeyOf));
  const results = previewed.map((first) => {
    const second = repaired.find(({ cluster }) => cluster === first.cluster);
    if (!second) return first;
    // An object that the second pass did not get to keeps its findings.
    const reached = second.errors.length > 0 ? new Set(second.findings.map(objectKeyOf)) : redone;
    const untouched = first.findings.filter((finding) => !reached.has(objectKeyOf(finding)));
    return { ...first, findings: [...untouched, ...second.findings], errors: [...first.errors, ...second.errors] };
  });
  const shown = new Set(findings.map(repairKeyOf));
  const asked = new Set(chosen.map(repairKeyOf));
  const isNews = (finding: Finding): boolean =>
    asked.has(repairKeyOf(finding)) ? finding.outcome !== "repaired" : !shown.has(repairKeyOf(finding));
  return { results, isShown: !findingsIn(repaired).some(isNews) };
}

/** What a person agrees to. The id stands for the object, the changes and the risks. */
function repairKeyOf({ cluster, id, managers, restartsPods, irreversible }: Finding): string {
  return JSON.stringify([cluster, id, managers, restartsPods, irreversible]);
}

/** Reads and plans the chosen objects again. An object is written only if each of its repairs is one that was chosen. */
function repairChosen(job: Job, shown: Finding[], chosen: Finding[]): Promise<ClusterResult[]> {
  const [wasShown, wasChosen] = [new Set(shown.map(repairKeyOf)), new Set(chosen.map(repairKeyOf))];
  const wasAccepted = new Set(chosen.filter(({ risks }) => risks?.length).map(repairKeyOf));
  const isChosen = (finding: Finding): boolean => wasChosen.has(repairKeyOf(finding));
  const chosenIn = (name: string): Finding[] => chosen.filter(({ cluster }) => cluster === name);
  return repair(
    { ...job, clusters: job.clusters.filter(({ name }) => chosenIn(name).length > 0) },
    {
      scopeFor: ({ name }) => ({ of: "objects", targets: chosenIn(name).map(({ object }) => targetOf(object)) }),
      accepts: (held) => wasAccepted.has(repairKeyOf(held)),
      // A repair that is new goes on to the gate, which then leaves its whole object alone.
      selects: (planned) => isChosen(planned) || !wasShown.has(repairKeyOf(planned)),
      gate: async (_proposal, _live, planned) =>
        planned.every(isChosen)
          ? { open: true }
          : { open: false, reason: "It is not the repair that was shown. Run fix again." },
    },
  );
}

/** A first Ctrl-C lets the writes under way finish, so that the output tells of all that was done. */
async function repair(job: Job, writing: Omit<Writing, "journal">): Promise<ClusterResult[]> {
  const { kubeconfig } = job.options;
  const journal = new FileJournal(job.run, kubeconfig && resolve(kubeconfig));
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  const gate: Gate = async (...asked) =>
    interruption.signal.aborted ? { open: false, reason: "The run was interrupted." } : writing.gate(...asked);
  process.once("SIGINT", interrupt);
  try {
    return await runOnClusters(job, "Repairing", { ...writing, gate, journal, wrapUp: interruption.signal });
  } finally {
    process.off("SIGINT", interrupt);
    await journal.close();
  }
}
