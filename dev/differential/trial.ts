// One history from start to end: fieldwarden answers first, and the real deployer must then agree.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { dig, listAt } from "../../shared/basics/json.ts";
import type { Verdict } from "../../shared/engine/preflight/result.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { deploy, writeChart } from "./deployers.ts";
import type { History } from "./history.ts";
import { play, read } from "./play.ts";
import type { Answer, Product } from "./product.ts";

export interface Round {
  verdict: Verdict;
  /** The real deployer's error, if it failed. */
  error: string | undefined;
  /** Each way in which the answer was wrong. */
  mistakes: string[];
  upgradeMs: number;
}

export interface Trial {
  first: Round;
  /** Present if the first upgrade failed. */
  afterFix?: Round;
}

/** `beforeUpgrade` may ask other tools the same question. */
export async function runTrial(
  access: ClusterAccess,
  product: Product,
  history: History,
  beforeUpgrade?: (actors: Actors, chart: string) => Promise<void>,
): Promise<Trial> {
  const stages: Actors[] = [];
  const staged = async (): Promise<Actors> => {
    const actors = await Actors.inNewNamespace(access, `history-${history.seed}-${randomBytes(3).toString("hex")}`);
    stages.push(actors);
    await play(actors, history.past);
    return actors;
  };
  try {
    const actors = await staged();
    await beforeUpgrade?.(actors, writeChart(actors, history.coming, history.defaults));
    const first = await playRound(actors, product, history);
    if (!first.error) return { first };

    // Half of the repairs follow the failed upgrade. The others come in good time, on a copy of the history.
    const repaired = Math.floor(history.seed / 8) % 2 === 0 ? actors : await freePorts(actors).then(staged);
    const { verdict, findings } = await product.preflight(history, repaired);
    await product.fix(history, repaired);
    const afterFix = await playRound(repaired, product, history);
    if (verdict === "fail" && findings.every(offersRepair) && afterFix.error) {
      afterFix.mistakes.push(`the advised fix did not clear the way: ${afterFix.error}`);
    }
    return { first, afterFix };
  } finally {
    for (const actors of stages) await freePorts(actors);
  }
}

/** A server has fewer than 3,000 node ports. */
const freePorts = (actors: Actors): Promise<unknown> =>
  actors.send("DELETE", `/api/v1/namespaces/${actors.namespace}/services`);

const offersRepair = ({ outcome, reason }: Finding): boolean =>
  outcome === "planned" || reason === "held" || reason === "needs-revert-edits";

async function playRound(actors: Actors, product: Product, history: History): Promise<Round> {
  const known = [...history.past.flatMap((step) => (step.action === "deploy" ? step.objects : [])), ...history.coming];
  const objects = [...new Map(known.map((object) => [object.metadata.name, object])).values()];
  const readAll = (): Promise<(KubeObject | undefined)[]> => Promise.all(objects.map((object) => read(actors, object)));

  const before = await readAll();
  const answer = await product.preflight(history, actors);
  const chart = writeChart(actors, history.coming, history.defaults);
  const start = performance.now();
  const error = await deploy(actors, history.deployer, chart, history.flags);
  const round = { verdict: answer.verdict, error, upgradeMs: performance.now() - start };

  if (answer.verdict !== (error ? "fail" : "pass")) {
    const said = [...answer.findings, ...answer.unchecked].map(({ message }) => message).join(" ");
    return {
      ...round,
      mistakes: [`the verdict is ${answer.verdict} (${said}), and the deployer says: ${error ?? "done"}`],
    };
  }
  const after = error ? [] : await readAll();
  const mistakes = after.flatMap((actual, index) =>
    compare(answer, objects[index] as KubeObject, before[index], actual),
  );
  return { ...round, mistakes };
}

function compare(
  { foretold, sideEffects }: Answer,
  { metadata, spec }: KubeObject,
  before?: KubeObject,
  actual?: KubeObject,
): string[] {
  if (metadata.annotations?.["helm.sh/hook"]) return [];
  // While another Service still holds a node port, the one that is to get it can only be tried without it.
  if (listAt(spec, "ports").some((port) => dig(port, "nodePort"))) return [];
  const isDeleted = sideEffects.some(({ type, object }) => type === "deleted" && object.name === metadata.name);
  const expected = isDeleted ? undefined : (foretold.get(metadata.name) ?? before);
  const isGone = actual?.metadata.deletionTimestamp && !before?.metadata.deletionTimestamp;
  const [wanted, got] = [expected, isGone ? undefined : actual].map((object) => object && comparable(object, before));
  if (isDeepStrictEqual(wanted, got) || (isDeleted && before?.metadata.deletionTimestamp)) return [];
  return [`${metadata.name} was foretold as ${JSON.stringify(wanted)}, and is ${JSON.stringify(got)}`];
}

const BOOKKEEPING = /^(status|managedFields|resourceVersion|generation|creationTimestamp|deprecated\.daemonset\..*)$/;
const ALLOCATED = /^(uid|(.*\/)?controller-uid|clusterIPs?|nodePort|healthCheckNodePort)$/;

/** A dry run only pretends to allocate, so of a value that is new we compare only that it is there. */
function comparable(object: KubeObject, before: KubeObject | undefined): unknown {
  const known = JSON.stringify(before ?? {});
  return JSON.parse(JSON.stringify(object), (key, value) => {
    if (BOOKKEEPING.test(key)) return undefined;
    return ALLOCATED.test(key) && !known.includes(`"${key}":${JSON.stringify(value)}`) ? "allocated" : value;
  });
}
