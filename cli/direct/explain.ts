import { statSync } from "node:fs";
import { isJsonObject, type Json } from "../../shared/basics/json.ts";
import type { Target } from "../../shared/cluster/resources.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import { wasSavedFromCluster } from "../../shared/formats/not-applied.ts";
import { type Explanation, explainSaved } from "../../shared/ownership/explanation.ts";
import { renderExplanation, renderOverview } from "../terminal/explanation.ts";
import { renderFindings } from "../terminal/findings.ts";
import { colours } from "../terminal/style.ts";
import { openClusters } from "./clusters.ts";
import { explainLive } from "./explain-live.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import { newRunId } from "./journal.ts";
import type { DirectOptions } from "./options.ts";
import { printTroubles } from "./output.ts";
import { type ClusterResult, coverageOf, exitStatusOf, findingsIn } from "./result.ts";
import { renderSummary } from "./summary.ts";

export async function explainCommand(subject: string | undefined, given: DirectOptions): Promise<void> {
  const isFile = subject !== undefined && (subject === "-" || statSync(subject, { throwIfNoEntry: false })?.isFile());
  const options = isFile ? { ...given, filename: [subject] } : given;
  const objects = !isFile && subject?.includes("/") ? [subject] : [];
  const release = isFile || objects.length > 0 ? undefined : subject;
  const inputs = await readInputs(objects, options, { keepSaved: true });
  const saved = release ? [] : savedObjects(inputs, inputs.targets[0]);
  const run = newRunId();

  let explanations = saved.map((object) => explainSaved(withoutNulls(object) as KubeObject, inputs.policy));
  const results: ClusterResult[] = [];
  if (saved.length === 0) {
    if (!subject) throw new Error("name an object as KIND/NAME or a release, or give a saved object with -f");
    const [cluster, ...others] = openClusters(options);
    if (!cluster || others.length > 0) throw new Error("explain looks at one cluster: pass a single --context");
    const job = { run, options, inputs: withoutSaved(inputs), clusters: [cluster] };
    const live = await explainLive(job, cluster, release);
    explanations = live.explanations;
    results.push(live.result);
  }

  const findings = findingsIn(results);
  if (options.output === "json") {
    console.log(JSON.stringify({ run, findings, explanations, coverage: coverageOf(results) }, null, 2));
  } else if (explanations.length > 0) {
    const found = findings.length > 0 ? [colours.bold("What fieldwarden finds"), renderFindings(findings)] : [];
    console.log(
      [...textsOf(explanations, release), ...found, ...results.map((each) => renderSummary(each, true))].join("\n\n"),
    );
  }
  printTroubles(results, inputs.warnings);
  process.exitCode = exitStatusOf(results);
}

function textsOf(explanations: Explanation[], release: string | undefined): string[] {
  return release ? [renderOverview(explanations)] : explanations.map(renderExplanation);
}

/** With no KIND/NAME the file is what to explain. With one, it is so only if the object in it was saved from a cluster. */
function savedObjects({ manifests: { current = [] } }: Inputs, target: Target | undefined): KubeObject[] {
  if (!target) return current;
  const type = target.type.toLowerCase();
  const named = current.filter((object) => object.metadata.name === target.name && wasSavedFromCluster(object));
  const ofType = named.filter(({ kind }) => type.startsWith(kind.toLowerCase().replace(/y$/, "")));
  // Without a cluster there is nobody to ask what a short name stands for.
  return ofType.length > 0 ? ofType : named;
}

/** Client libraries save a field that is not set as null. */
function withoutNulls(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.flatMap((item) => (item === null ? [] : [withoutNulls(item) as Json]));
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(entries.map(([key, each]) => [key, withoutNulls(each)]));
}

/** An object that was saved from a cluster is no evidence of what a deployer declares. */
function withoutSaved(inputs: Inputs): Inputs {
  const { current, previous } = inputs.manifests;
  const declared = (objects: KubeObject[] | undefined): KubeObject[] | undefined =>
    objects?.filter((object) => !wasSavedFromCluster(object));
  const manifests = { current: declared(current), previous: declared(previous) };
  return { ...inputs, manifests };
}
