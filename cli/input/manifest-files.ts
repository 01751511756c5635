import { readdir, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { sameJson } from "../../shared/basics/json.ts";
import { identityOf, type KubeObject, refOf } from "../../shared/fields/object.ts";
import { cannotRead } from "../../shared/formats/file-error.ts";
import { InputError } from "../../shared/formats/input-error.ts";
import { LIMITS } from "../../shared/formats/limits.ts";
import {
  accepted,
  declaredObjects,
  type ManifestOptions,
  newReading,
  noObjects,
  type Reading,
} from "../../shared/formats/manifests.ts";
import { type ChartOptions, isChart, renderChart } from "./chart.ts";
import { buildKustomization, hasKustomization } from "./kustomization.ts";
import { describeInput, readInput, STANDARD_INPUT } from "./read-input.ts";

const MANIFEST_FILE = /\.(?:ya?ml|json)$/i;

export interface ReadOptions extends ManifestOptions {
  /** How to render a path that is a chart. */
  chart?: ChartOptions | undefined;
}

/** A file, or the folder of a kustomization, with its objects. */
interface Part {
  path: string;
  objects: KubeObject[];
  isBuilt: boolean;
}

/** The objects in files, in folders at any depth, in charts and kustomizations, and on standard input (`-`). */
export async function readManifests(paths: string[], options: ReadOptions = {}): Promise<KubeObject[]> {
  const found: KubeObject[][] = [];
  const reading = newReading(options);
  for (const path of paths) {
    const { length: known } = reading.passedOver;
    const objects = await readPath(path, reading, options.chart ?? {});
    if (objects.length === 0 && reading.passedOver.length === known) throw noObjects(describeInput(path));
    found.push(objects);
  }
  return accepted(found.flat(), reading, paths.map(describeInput).join(", "), options);
}

async function readPath(path: string, reading: Reading, chart: ChartOptions): Promise<KubeObject[]> {
  const folder = await isFolder(path);
  // A kustomization may lie beside a chart to build on it, and is then what gets applied.
  if (isChart(path) && !(folder && (await hasKustomization(path)))) {
    return declaredObjects(await renderChart(path, chart), `the output of helm template ${path}`, reading);
  }
  if (!folder) return readFile(path, reading);
  const parts: Part[] = [];
  for await (const part of partsOf(path, reading, new Set())) parts.push(part);
  refuseVariants(path, parts);
  return parts.flatMap(({ objects }) => objects);
}

async function readFile(path: string, reading: Reading): Promise<KubeObject[]> {
  return declaredObjects(await readInput(path, LIMITS.manifestBytes), describeInput(path), reading);
}

/** Follows links, as in a mounted ConfigMap, and leaves out hidden files and folders such as .git. */
async function* partsOf(folder: string, reading: Reading, visited: Set<string>): AsyncGenerator<Part> {
  const real = await realpath(folder);
  if (visited.has(real)) return;
  visited.add(real);
  if (await hasKustomization(folder)) {
    const source = `the output of kubectl kustomize ${folder}`;
    return yield {
      path: folder,
      objects: declaredObjects(await buildKustomization(folder), source, reading),
      isBuilt: true,
    };
  }
  if (isChart(folder)) {
    reading.passedOver.push({
      warning: `${folder} is a chart, with a release and values of its own; pass it by itself`,
    });
    return;
  }
  const names = await readdir(folder).catch((error: unknown) => Promise.reject(cannotRead(folder, error)));
  for (const name of names.filter((each) => !each.startsWith(".")).sort()) {
    const path = join(folder, name);
    if (await isFolder(path)) yield* partsOf(path, reading, visited);
    else if (MANIFEST_FILE.test(name)) {
      yield { path, objects: await readFile(path, { ...reading, skipsOtherFiles: true }), isBuilt: false };
    }
  }
}

/** A folder with a base and its overlays holds several versions of an object, and at most one of them is deployed. */
function refuseVariants(folder: string, parts: Part[]): void {
  const seen = new Map<string, { part: Part; object: KubeObject }[]>();
  for (const part of parts.some(({ isBuilt }) => isBuilt) ? parts : []) {
    for (const object of part.objects) {
      const { namespace, name } = object.metadata;
      const key = identityOf({ ...refOf(object), namespace: "" });
      const namesakes = seen.get(key) ?? [];
      const rival = namesakes.find((other) => {
        const otherNamespace = other.object.metadata.namespace;
        const mayBeSame = !namespace || !otherNamespace || namespace === otherNamespace;
        return other.part !== part && mayBeSame && !sameJson(other.object, object);
      });
      if (rival) {
        const cause = `${rival.part.path} and ${part.path} declare ${object.kind} ${name} differently`;
        throw new InputError("refused", `${cause}; in place of ${folder}, pass the one that is deployed`);
      }
      namesakes.push({ part, object });
      seen.set(key, namesakes);
    }
  }
}

export async function hasNestedManifests(path: string): Promise<boolean> {
  const files = (await isFolder(path)) ? await readdir(path, { recursive: true }) : [];
  return files.some((file) => file.includes(sep) && !/(^|[\\/])\./.test(file) && MANIFEST_FILE.test(file));
}

async function isFolder(path: string): Promise<boolean> {
  if (path === STANDARD_INPUT) return false;
  const found = await stat(path).catch(() => undefined);
  return found?.isDirectory() ?? false;
}
