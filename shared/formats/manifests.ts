import { isDeployerConfig } from "../appliers/deployer-config.ts";
import { dig, isJsonObject, type JsonObject } from "../basics/json.ts";
import { isSecret, type KubeObject } from "../fields/object.ts";
import { ManifestBudget } from "./budget.ts";
import { isGzip } from "./gzip.ts";
import { InputError } from "./input-error.ts";
import { holdsTemplateText, isEncrypted, wasSavedFromCluster } from "./not-applied.ts";
import { objectsOf, type PlacedObject, resemblesObject } from "./objects.ts";
import { decodeText } from "./text.ts";
import { parseYamlDocuments, type YamlDocument } from "./yaml.ts";

const HELM_OUTPUT = /^# Source: /m;
const HELM_REPORT = /^LAST DEPLOYED: /m;
const YTT_CODE = /^#@[ a-z]/m;
const SECRET_KEY = /^[-.\w]{1,253}$/;

export interface ManifestOptions {
  /** Hears of each object that is left out because no deployer would send it as it is. Without it, that is an error. */
  onLeftOut?: ((message: string) => void) | undefined;
  /** Keeps objects that were saved with `kubectl get`. */
  keepSaved?: boolean | undefined;
  /** Counts an object that has only a `generateName` as left out. Most deployers fail on one. */
  reportNameless?: boolean | undefined;
  /** Hears of each document that configures a deployer, and is no object. */
  onConfig?: ((document: JsonObject) => void) | undefined;
}

/** The state of reading one option's manifests, which may be many files. */
export interface Reading extends Pick<ManifestOptions, "keepSaved" | "reportNameless" | "onConfig"> {
  /** What was read, and is not among the objects. A deployer's own configuration needs no warning. */
  passedOver: { warning?: string }[];
  budget: ManifestBudget;
  /** In a folder, values files and the like lie among the manifests. */
  skipsOtherFiles?: boolean;
}

/** The objects that a YAML or JSON manifest declares. `source` names it in errors. */
export function parseManifest(bytes: Uint8Array, source: string, options: ManifestOptions = {}): KubeObject[] {
  const reading = newReading(options);
  return accepted(declaredObjects(bytes, source, reading), reading, source, options);
}

export function newReading({ keepSaved, reportNameless, onConfig }: ManifestOptions): Reading {
  return { keepSaved, reportNameless, onConfig, passedOver: [], budget: new ManifestBudget() };
}

/** The manifest in a release record. Helm did send all of it, so nothing is left out, and it may be empty. */
export function parseReleaseManifest(text: string, source: string): KubeObject[] {
  return objectsOf(parseYamlDocuments(text, source), source).map(({ object }) => object);
}

/** Like `parseManifest`, but there may be none. */
export function declaredObjects(bytes: Uint8Array, source: string, reading: Reading): KubeObject[] {
  const { text, documents } = readDocuments(bytes, source, reading.budget);
  if (reading.skipsOtherFiles && !documents.some(({ value }) => resemblesObject(value))) return [];
  for (const { value } of documents) {
    if (!isJsonObject(value) || !isDeployerConfig(value)) continue;
    reading.passedOver.push({});
    reading.onConfig?.(value);
  }
  // What Helm has rendered is sent as it is, even if it looks like a template or a backup.
  const isRendered = HELM_OUTPUT.test(text);
  const isYttTemplate = YTT_CODE.test(text);

  function whyLeftOut(object: KubeObject): string | undefined {
    if (isEncrypted(object)) return "is encrypted with SOPS; pass the output of sops --decrypt";
    if (isRendered) return undefined;
    if (wasSavedFromCluster(object)) {
      return reading.keepSaved ? undefined : "was saved from a cluster; pass the manifest that you deploy";
    }
    if (isYttTemplate || holdsTemplateText(object)) {
      return "holds template text; pass the chart's folder, or the rendered manifest";
    }
    return undefined;
  }

  function onNameless(place: string, kind: string): void {
    if (reading.reportNameless)
      reading.passedOver.push({
        warning: `${place}: the ${kind} has only a generateName, so it cannot be tried; give it a name`,
      });
  }

  return objectsOf(documents, source, onNameless).flatMap((placed) => {
    const reason = whyLeftOut(placed.object);
    if (!reason) return [withValidKeys(placed)];
    const { kind, metadata } = placed.object;
    reading.passedOver.push({ warning: `${placed.place}: ${kind} ${metadata.name} ${reason}` });
    return [];
  });
}

/** Input with no object is most often the output of a command that failed. */
export function noObjects(source: string): InputError {
  return new InputError("malformed", `${source} holds no Kubernetes object`);
}

/** Reports what was left out, and returns the rest. */
export function accepted(
  objects: KubeObject[],
  { passedOver }: Reading,
  source: string,
  { onLeftOut }: ManifestOptions,
): KubeObject[] {
  const leftOut = passedOver.flatMap(({ warning }) => warning ?? []);
  const [first] = leftOut;
  if (first && (!onLeftOut || objects.length === 0)) throw new InputError("refused", first);
  if (objects.length === 0) throw noObjects(source);
  for (const message of leftOut) onLeftOut?.(`left out: ${message}`);
  return objects;
}

function readDocuments(
  bytes: Uint8Array,
  source: string,
  budget: ManifestBudget,
): { text: string; documents: YamlDocument[] } {
  budget.admit(bytes, source);
  if (isGzip(bytes)) throw new InputError("malformed", `${source} is compressed; a chart's archive must end in .tgz`);
  const text = decodeText(bytes, source);
  const documents = HELM_REPORT.test(text) ? undefined : parseYamlDocuments(text, source, budget);
  if (documents && !documents.some(isHelmReport)) return { text, documents };
  const cause = `${source} is Helm's report of a release, as helm upgrade --dry-run prints it`;
  throw new InputError(
    "refused",
    `${cause}; pass the chart's folder, or the output of helm template or helm get manifest`,
  );
}

/** The report with `--output json` or `--output yaml`. */
function isHelmReport({ value }: YamlDocument): boolean {
  return typeof dig(value, "manifest") === "string" && dig(value, "info", "last_deployed") !== undefined;
}

/** A slip such as `{password:hunter2}` puts the value in the key, and the server's refusal would quote it. */
function withValidKeys({ object, place }: PlacedObject): KubeObject {
  for (const field of isSecret(object) ? ["data", "stringData"] : []) {
    const entries = object[field];
    const index = isJsonObject(entries) ? Object.keys(entries).findIndex((key) => !SECRET_KEY.test(key)) : -1;
    if (index === -1) continue;
    const problem = `key ${index + 1} under ${field} of Secret ${object.metadata.name} is not valid`;
    throw new InputError("malformed", `${place}: ${problem}; a key has only letters, digits, "-", "_" and "."`);
  }
  return object;
}
