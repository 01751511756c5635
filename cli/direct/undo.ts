import pMap from "p-map";
import { distinct, groupBy, partition } from "../../shared/basics/collections.ts";
import { counted, firstFew, listed } from "../../shared/basics/words.ts";
import type { KubeApi } from "../../shared/cluster/kube-api.ts";
import { Resources } from "../../shared/cluster/resources.ts";
import { settleEntry, undoEntry } from "../../shared/engine/undo.ts";
import { describeRef, groupOf, identityOf } from "../../shared/fields/object.ts";
import type { Finding, Outcome } from "../../shared/ownership/finding.ts";
import type { Wording } from "../terminal/finding-details.ts";
import { isHeld } from "../terminal/finding-groups.ts";
import { startProgress } from "../terminal/progress.ts";
import { colours, printable } from "../terminal/style.ts";
import { type Cluster, openClusters } from "./clusters.ts";
import { shownUndo } from "./command-text.ts";
import { choose } from "./consent.ts";
import { parseTarget } from "./inputs.ts";
import { FileJournal } from "./journal.ts";
import { isUndoable, type Journalled, readRun } from "./journal-reader.ts";
import type { DirectOptions } from "./options.ts";
import { finish } from "./output.ts";
import { type ClusterResult, findingsIn } from "./result.ts";
import { selectionOf } from "./selection.ts";

const OBJECTS_AT_ONCE = 4;

const LABELS: Partial<Record<Outcome, string>> = {
  planned: "to undo",
  repaired: "undone",
  blocked: "refused",
  reported: "held",
};
const labelOf = ({ outcome }: Finding): string => LABELS[outcome] ?? outcome;

const wording: Wording = {
  labelOf,
  stepsOf: ({ command }) => (command ? [{ purpose: "To undo it all the same", command }] : []),
};

export async function undo(run: string, objects: string[], options: DirectOptions): Promise<void> {
  let entries = (await entriesFor(run, objects, options)).filter(isUndoable);
  const ending = { run, options: { ...options, verbose: true }, wording, summarise };
  if (entries.length === 0) return finish({ ...ending, results: [], hints: ["There is nothing left to undo."] });

  const journal = new FileJournal(run);
  let unseen: ClusterResult[] = [];
  try {
    if (!options.yes) {
      const results = await undoAll(entries, journal, options, true);
      const findings = findingsIn(results);
      const offered = findings.filter(({ outcome }) => outcome === "planned");
      if (offered.length === 0) return await finish({ ...ending, results });
      const chosen = new Set(await choose({ findings, offered, verb: "Restore", wording }, options));
      if (chosen.size === 0) return await finish({ ...ending, results, isShown: true });
      // A preview that met an error has not shown every object.
      const keysOf = (some: Finding[]): Set<string> => {
        const ids = new Set(some.map(({ journalEntry }) => journalEntry));
        return new Set(entries.filter(({ entry }) => ids.has(entry.id)).map(historyKeyOf));
      };
      const [shown, spared] = [keysOf(findings), keysOf(offered.filter((each) => !chosen.has(each)))];
      entries = entries.filter((each) => shown.has(historyKeyOf(each)) && !spared.has(historyKeyOf(each)));
      unseen = results.filter(({ errors }) => errors.length > 0).map((result) => ({ ...result, findings: [] }));
    }
    await finish({ ...ending, results: [...(await undoAll(entries, journal, options, false)), ...unseen] });
  } finally {
    await journal.close();
  }
}

const historyKeyOf = ({ entry: { proposal } }: Journalled): string => `${proposal.cluster} ${proposal.uid}`;

function summarise({ cluster, findings }: ClusterResult): string {
  const counts = [...groupBy(findings, labelOf)].map(([label, each]) => `${counted(each.length, "repair")} ${label}`);
  return `${colours.bold(printable(cluster))}: ${counts.join(", ") || "nothing was undone"}.`;
}

function clustersOf(entries: Journalled[], options: DirectOptions): Cluster[] {
  const context = distinct(entries.map(({ entry }) => entry.proposal.cluster));
  return openClusters({ ...options, context, kubeconfig: options.kubeconfig ?? entries[0]?.kubeconfig });
}

/** The run's entries, narrowed to the contexts, the namespace and the objects that are given. */
async function entriesFor(run: string, objects: string[], options: DirectOptions): Promise<Journalled[]> {
  const { context, namespace } = options;
  const all = await readRun(run);
  const noWrite = (what: string): Error => {
    const written = distinct(
      all.map(({ entry: { proposal } }) => `${describeRef(proposal.object)} in ${proposal.cluster}`),
    );
    return new Error(`run ${run} wrote to ${firstFew(written, 5)}, and not to ${what}`);
  };
  const inScope = all
    .filter(({ entry }) => context?.includes(entry.proposal.cluster) ?? true)
    .filter(({ entry }) => namespace === undefined || entry.proposal.object.namespace === namespace);
  const place = [namespace && ` in namespace ${namespace}`, context && ` in ${listed(context)}`]
    .filter(Boolean)
    .join("");
  if (objects.length === 0 && inScope.length === 0 && all.length > 0) throw noWrite(`anything${place}`);

  const named = new Set<Journalled>();
  for (const text of objects) {
    const found = await entriesNamed(text, inScope, options);
    const namespaces = distinct(found.map(({ entry }) => entry.proposal.object.namespace ?? ""));
    if (found.length === 0) throw noWrite(text + place);
    if (namespaces.length > 1)
      throw new Error(`run ${run} wrote to ${text} in ${listed(namespaces)}: pass --namespace`);
    for (const each of found) named.add(each);
  }
  return objects.length === 0 ? inScope : inScope.filter((each) => named.has(each));
}

/** Only the cluster knows what a plural or a short name such as `deploy` stands for. */
async function entriesNamed(text: string, entries: Journalled[], options: DirectOptions): Promise<Journalled[]> {
  const target = parseTarget(text);
  const candidates = entries.filter(
    ({ entry }) =>
      entry.proposal.object.name === target.name &&
      (target.namespace ?? entry.proposal.object.namespace) === entry.proposal.object.namespace,
  );
  if (candidates.length === 0) return [];
  const found = await pMap(clustersOf(candidates, options), async (cluster) => {
    const resource = await cluster.use((api) => new Resources(api).find(target));
    return candidates.filter(
      ({ entry: { proposal } }) =>
        proposal.cluster === cluster.name &&
        proposal.object.kind === resource?.kind &&
        groupOf(proposal.object.apiVersion) === groupOf(resource.apiVersion),
    );
  });
  return found.flat();
}

async function undoAll(
  entries: Journalled[],
  journal: FileJournal,
  options: DirectOptions,
  dryRun: boolean,
): Promise<ClusterResult[]> {
  const clusters = clustersOf(entries, options);
  const progress = startProgress("Undoing");
  let done = 0;

  /** An object's writes are taken back last first, and not past one that is refused. */
  const undoObject = async (api: KubeApi, history: Journalled[], findings: Finding[]): Promise<void> => {
    for (const { entry, state } of history.toReversed()) {
      progress.update(Math.min(++done, entries.length), entries.length);
      if (state === "pending" && (await settleEntry(api, entry)) === "abandoned") continue;
      const finding = await undoEntry({ api, journal, entry, dryRun, accepts: selectionOf(options).accepts });
      findings.push(finding);
      if (finding.outcome !== "repaired" && finding.outcome !== "planned") return;
    }
  };

  const results = clusters.map(async (cluster): Promise<ClusterResult> => {
    const own = entries.filter(({ entry }) => entry.proposal.cluster === cluster.name);
    const findings: Finding[] = [];
    const errors = new Set<string>();
    const note = (error: Error): void => void errors.add(error.message);
    const undoUnlessBroken = async (api: KubeApi, history: Journalled[]): Promise<void> => {
      if (errors.size === 0) await undoObject(api, history, findings).catch(note);
    };
    const undoEach = (api: KubeApi, some: Journalled[]): Promise<unknown> =>
      pMap(groupBy(some, historyKeyOf).values(), (history) => undoUnlessBroken(api, history), {
        concurrency: OBJECTS_AT_ONCE,
      });
    await cluster
      .use(async (api) => {
        await undoEach(api, own);
        // What held one object's undo, such as a missing key, another's may just have put back.
        const [held, rest] = partition(findings, isHeld);
        if (dryRun || held.length === 0 || rest.length === 0) return;
        findings.splice(0, findings.length, ...rest);
        const isLeft = ({ entry }: Journalled): boolean =>
          held.some(({ object }) => identityOf(object) === identityOf(entry.proposal.object)) &&
          !rest.some(({ journalEntry }) => journalEntry === entry.id);
        await undoEach(api, own.filter(isLeft));
      })
      .catch(note);
    const examined = new Set(findings.map(({ object }) => JSON.stringify(object))).size;
    const coverage = { checked: examined, skipped: [] };
    const shown = findings.map((each) => shownUndo(each, journal.run, options));
    return { cluster: cluster.name, findings: shown, examined, coverage, warnings: [], errors: [...errors] };
  });
  return Promise.all(results).finally(progress.stop);
}
