// Finds the release that a question is about on one cluster, and has the engine try its upgrade.
import { helm } from "../../appliers/helm/helm.ts";
import { ReleaseRecords } from "../../appliers/helm/records.ts";
import type { ReleaseName } from "../../appliers/release.ts";
import { distinct } from "../../basics/collections.ts";
import { listed, shorten } from "../../basics/words.ts";
import type { DryRunApi } from "../../cluster/dry-run-api.ts";
import { runPreflight } from "../../engine/preflight/preflight.ts";
import type { PreflightRequest } from "../../engine/preflight/request.ts";
import type { PreflightResult } from "../../engine/preflight/result.ts";
import type { Finding } from "../../ownership/finding.ts";
import { type Chart, RendererError } from "../../render/request.ts";
import type { ConnectedContext } from "../remediate/context.ts";
import { type RenderPorts, renderFor } from "./chart.ts";
import { type Answer, type Question, unknownAnswer } from "./documents.ts";
import { doubtsAbout } from "./doubts.ts";
import { withoutSecretsOf } from "./masking.ts";
import { withDoubts } from "./values.ts";

interface Trial {
  context: ConnectedContext;
  api: RenderPorts["api"];
  dryRuns: DryRunApi;
  records: ReleaseRecords;
  question: Question;
}

export async function tryUpgrade(parts: Omit<Trial, "records">): Promise<Answer> {
  const trial = { ...parts, records: new ReleaseRecords(parts.context.api) };
  const { question } = trial;
  const [release, ...others] = question.helmRelease ? [question.helmRelease] : await releasesNamed(trial);
  if (release && others.length > 0) {
    const namespaces = listed([release, ...others].map(({ namespace }) => namespace));
    return unknownAnswer(`There is a release of this name in ${namespaces}. Choose one with --namespace.`);
  }
  if (question.chart && release) return tryChart(trial, question.chart, release, release);

  const guess = { namespace: question.namespace ?? "default", name: question.module };
  const result = await (question.chart
    ? tryChart(trial, question.chart, guess, undefined)
    : run(trial, { helmRelease: release }));
  // The objects have shown that the chart's release has another name, or another deployer.
  const [found] = result.releases;
  if (question.chart && found?.deployer === helm.deployer) {
    const named = { namespace: found.namespace ?? guess.namespace, name: found.name };
    return tryChart(trial, question.chart, named, named);
  }
  const doubts = result.releases.map(({ verdict: _verdict, checked: _checked, ...each }) =>
    doubtsAbout(trial.context.api, trial.records, each, question),
  );
  return withDoubts(result, (await Promise.all(doubts)).flat());
}

/** The recorded releases that have the module's name. With none, the engine goes by the objects that exist. */
async function releasesNamed({ records, question: { module, namespace } }: Trial): Promise<ReleaseName[]> {
  if (namespace) return (await records.find({ namespace, name: module })) ? [{ namespace, name: module }] : [];
  const { histories } = await records.list(undefined, module);
  const namesakes = await Promise.all(
    histories.filter(({ name }) => name === module).map((history) => records.read(history)),
  );
  return namesakes.map(({ newest }) => ({ namespace: newest.namespace, name: module }));
}

/** `helmRelease` is missing if the cluster has no such release, and `renderAs` is only a guess. */
async function tryChart(
  trial: Trial,
  chart: Chart,
  renderAs: ReleaseName,
  helmRelease: ReleaseName | undefined,
): Promise<PreflightResult> {
  const { renderChart, cluster } = trial.context;
  if (!renderChart) throw new RendererError("the stack has no function to run Helm in");
  const { objects, installedFirst, refusal, doubts, secrets } = await renderFor(
    { ...trial, renderChart },
    chart,
    renderAs,
  );
  const unsure = doubts.map((message) => ({ message }));
  if (refusal === undefined) {
    const upgradeTo = [...trial.question.objects, ...objects];
    return withoutSecretsOf(withDoubts(await run(trial, { upgradeTo, installedFirst, helmRelease }), unsure), secrets);
  }

  const said = shorten(withoutSecretsOf(refusal, secrets).replace(/\s+/g, " "));
  if (!helmRelease)
    return unknownAnswer(
      `The cluster has no Helm release of this name to take values from (see --helm-release), and without them Helm refuses the chart: ${said}`,
    );
  const release = { deployer: helm.deployer, ...helmRelease };
  const finding: Finding = {
    cluster: cluster.name,
    release,
    object: { apiVersion: "v2", kind: "Chart", name: chart.name },
    rule: "upgrade-blocker",
    outcome: "blocked",
    paths: [],
    managers: [],
    restartsPods: false,
    fatal: true,
    message: `With this release's values, Helm refuses the chart: ${said}`,
    wayOut: {
      purpose: "Change the chart or the values. To see this release's",
      commands: [["helm", "get", "values", release.name, `--namespace=${release.namespace}`]],
    },
  };
  const releases = [{ ...release, verdict: "fail", checked: 0 } as const];
  return withDoubts({ verdict: "fail", releases, findings: [finding], sideEffects: [], unchecked: [] }, unsure);
}

function run(
  { context: { api, cluster, settings }, dryRuns, question }: Trial,
  coming: Pick<PreflightRequest, "upgradeTo" | "installedFirst" | "helmRelease">,
): Promise<PreflightResult> {
  const { policy } = settings;
  return runPreflight({
    cluster: cluster.name,
    api,
    dryRuns,
    policy: { ...policy, appliers: distinct([question.applier ?? [], policy.appliers].flat()) },
    upgradeTo: question.objects,
    leftOut: question.leftOut,
    defaultNamespace: question.namespace ?? "default",
    serverSide: question.serverSide,
    concurrency: policy.load.concurrency,
    ...coming,
  });
}
