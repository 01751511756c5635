import type { ReleaseName } from "../../../shared/appliers/release.ts";
import { isJsonObject } from "../../../shared/basics/json.ts";
import { moduleName } from "../../../shared/fleet/model/names.ts";
import { releaseTraitsSchema } from "../../../shared/fleet/model/notification.ts";
import { compareReleases } from "../../../shared/fleet/model/progress.ts";
import type { Question } from "../../../shared/fleet/preflight/documents.ts";
import { flatValues } from "../../../shared/fleet/preflight/values.ts";
import { InputError, validated } from "../../../shared/formats/input-error.ts";
import { LIMITS } from "../../../shared/formats/limits.ts";
import { decodeText } from "../../../shared/formats/text.ts";
import { parseYamlDocuments } from "../../../shared/formats/yaml.ts";
import type { Chart } from "../../../shared/render/request.ts";
import { isChart } from "../../input/chart.ts";
import { hasKustomization } from "../../input/kustomization.ts";
import { readManifests } from "../../input/manifest-files.ts";
import { readInput, STANDARD_INPUT } from "../../input/read-input.ts";
import type { FleetContext } from "../open-stack.ts";
import { packChart } from "./chart.ts";

export interface QuestionOptions {
  filename: string[];
  namespace?: string;
  helmRelease?: ReleaseName;
  values?: string[];
  ignoreValues?: string[];
  reuseValues?: boolean;
  resetValues?: boolean;
  skipSchemaValidation?: boolean;
  serverSide?: boolean;
}

/** What the options leave open is taken from the module's latest published version, if it has one. */
export async function readQuestion(
  { store, deployment }: FleetContext,
  module: string,
  options: QuestionOptions,
): Promise<Question> {
  validated(moduleName, module, "the module");
  const latest = (await store.releasesOf(module)).sort(compareReleases).at(-1);
  const helmRelease = options.helmRelease ?? (options.namespace ? undefined : latest?.helmRelease);
  const namespace = options.namespace ?? options.helmRelease?.namespace ?? latest?.namespace ?? helmRelease?.namespace;
  const traits = validated(releaseTraitsSchema, { applier: latest?.applier, helmRelease, namespace }, "the options");

  const { values: valueFiles = [], skipSchemaValidation: skipsSchema = false } = options;
  const texts = await Promise.all(valueFiles.map(readValueFile));
  const values = Object.assign({}, ...texts.map((text, index) => valuesIn(text, valueFiles[index] ?? "")));
  const path = await chartToSend(options.filename, deployment);
  const others = options.filename.filter((each) => each !== path);
  const release = helmRelease ?? (namespace ? { namespace, name: module } : undefined);
  const leftOut: string[] = [];
  // A deployer sends a saved object as it is, with its uid and managedFields.
  const reading = {
    keepSaved: true,
    reportNameless: true,
    onLeftOut: (message: string) => leftOut.push(message),
    chart: { release, valueFiles, isUpgrade: true },
  };
  return {
    module,
    ...traits,
    objects: others.length > 0 ? await readManifests(others, reading) : [],
    chart: path
      ? { ...(await packChart(path)), valueFiles: texts, valueFlag: valueFlagOf(options), skipsSchema }
      : undefined,
    leftOut,
    values,
    ignoredValues: options.ignoreValues ?? [],
    serverSide: options.serverSide,
  };
}

/** The chart that each cluster is to have rendered, if there is one and the stack can. */
async function chartToSend(
  paths: string[],
  { rendersCharts }: FleetContext["deployment"],
): Promise<string | undefined> {
  // A kustomization may lie beside a chart to build on it, and is then what gets applied.
  const isBuiltOn = await Promise.all(paths.map((path) => hasKustomization(path).catch(() => false)));
  const [chart, another] = paths.filter((path, index) => isChart(path) && !isBuiltOn[index]);
  if (!chart || (rendersCharts && !another)) return chart;
  const why = rendersCharts
    ? "A release has one chart"
    : "The stack was deployed without Helm's layer (see docs/deployment.md)";
  console.error(`warning: ${why}, so your own helm renders once for all. A cluster with values of its own is unknown.`);
  return undefined;
}

export function valueFlagOf({ reuseValues, resetValues }: QuestionOptions): Chart["valueFlag"] {
  return resetValues ? "--reset-values" : reuseValues ? "--reuse-values" : "--reset-then-reuse-values";
}

async function readValueFile(file: string): Promise<string> {
  if (file === STANDARD_INPUT) throw new Error("--values takes files, since they are read twice");
  return decodeText(await readInput(file, LIMITS.moduleManifestBytes), file);
}

function valuesIn(text: string, file: string): Record<string, string> {
  const values = parseYamlDocuments(text, file)[0]?.value ?? {};
  if (!isJsonObject(values)) throw new InputError("malformed", `${file} does not hold a map of values`);
  return flatValues(values);
}
