// How often a preflight, and the deployers' own dry runs, foretell what the real deployer then does.
import pMap from "p-map";
import type { ClusterAccess } from "../../cluster-access.ts";
import { deploy } from "../../differential/deployers.ts";
import { withExtras } from "../../differential/extras.ts";
import { historyOf } from "../../differential/history.ts";
import { type Product, withProduct } from "../../differential/product.ts";
import { runTrial, type Trial } from "../../differential/trial.ts";
import { onControlPlane } from "../engine/cluster.ts";
import type { Row } from "../row.ts";

const HISTORIES = Number(process.env.HISTORIES ?? 1000);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1000);

interface Measured extends Trial {
  /** Whether the deployer's own dry run passed. */
  dryRuns: { helm?: boolean; kubectl?: boolean };
}

async function measure(access: ClusterAccess, product: Product, seed: number): Promise<Measured> {
  const history = withExtras(historyOf(seed));
  const { deployer, flags } = history;
  const dryRuns: Measured["dryRuns"] = {};
  const trial = await runTrial(access, product, history, async (actors, chart) => {
    const isHelm = deployer.startsWith("helm");
    if (isHelm) dryRuns.helm = !(await deploy(actors, deployer, chart, [...flags, "--dry-run=server"]));
    else dryRuns.kubectl = !(await deploy(actors, deployer, chart, [...flags, "--dry-run=server"]));
  });
  // A line for each history, so that a run which is cut short still counts.
  const rounds = [trial.first, trial.afterFix].flatMap((round) => round ?? []);
  const verdicts = rounds.map(({ verdict, error }) => ({ verdict, passed: !error }));
  console.error(
    JSON.stringify({ seed, deployer, flags, verdicts, dryRuns, mistakes: rounds.flatMap(({ mistakes }) => mistakes) }),
  );
  return { ...trial, dryRuns };
}

function score(answers: { said: boolean | undefined; passed: boolean }[]): string {
  const count = (said: boolean, passed: boolean): number =>
    answers.filter((each) => each.said === said && each.passed === passed).length;
  const right = count(true, true) + count(false, false);
  return `${right} of ${answers.length} right, ${count(true, false)} false greens, ${count(false, true)} false reds`;
}

export async function run(): Promise<Row[]> {
  if (!process.env.PREVIOUS_MAJORS_BIN) throw new Error("this benchmark needs Helm 3: set PREVIOUS_MAJORS_BIN");
  const seeds = Array.from({ length: HISTORIES }, (_, index) => FIRST_SEED + index);
  const trials = await onControlPlane((plane) =>
    withProduct(plane, (product) => pMap(seeds, (seed) => measure(plane, product, seed), { concurrency: 2 })),
  );
  const baseline = (tool: keyof Measured["dryRuns"]): string =>
    score(
      trials.flatMap(({ first, dryRuns }) => (tool in dryRuns ? [{ said: dryRuns[tool], passed: !first.error }] : [])),
    );
  const row = (work: string, rounds: Trial["first"][]): Row => {
    const answers = rounds.map(({ verdict, error }) => ({
      said: verdict === "unknown" ? undefined : verdict === "pass",
      passed: !error,
    }));
    const faulty = rounds.filter(({ mistakes }) => mistakes.length > 0).length;
    return { work, measured: `${score(answers)}; ${faulty} with any mistake`, target: "no mistake", met: faulty === 0 };
  };
  return [
    {
      ...row(
        "preflight",
        trials.map(({ first }) => first),
      ),
      baseline: `helm's dry run: ${baseline("helm")}. kubectl's: ${baseline("kubectl")}`,
    },
    row(
      "preflight after fix",
      trials.flatMap(({ afterFix }) => afterFix ?? []),
    ),
  ];
}
