// Has a chart rendered as one release on one cluster would render it. Helm runs elsewhere, on what it is handed here.
import pMap from "p-map";
import { markedRelease } from "../../appliers/helm/marks.ts";
import type { ReleaseRecords } from "../../appliers/helm/records.ts";
import type { ReleaseName } from "../../appliers/release.ts";
import { distinct } from "../../basics/collections.ts";
import { dig, type JsonObject, sameJson, stringifyJson, textsIn } from "../../basics/json.ts";
import { firstFew } from "../../basics/words.ts";
import { ApiError, type Resource } from "../../cluster/kube-api.ts";
import type { KubeObject } from "../../fields/object.ts";
import { parseReleaseManifest } from "../../formats/manifests.ts";
import { parseYamlDocuments } from "../../formats/yaml.ts";
import type { Chart, ChartRenderer, Lookup, RenderRequest } from "../../render/request.ts";
import type { ReviewingApi } from "../ports.ts";
import { withoutValues } from "./masking.ts";

/** What a chart finds may lead it to look up more. */
const MAX_ROUNDS = 4;
const MAX_LOOKUPS = 2000;
const READS_AT_ONCE = 8;

export interface Rendered {
  objects: KubeObject[];
  installedFirst: KubeObject[];
  /** Why Helm would not get as far as the cluster. It quotes no value. */
  refusal: string | undefined;
  /** Why the real upgrade may render something else. */
  doubts: string[];
  /** The Secrets that the chart was shown. */
  secrets: KubeObject[];
}

export interface RenderPorts {
  api: ReviewingApi;
  records: ReleaseRecords;
  renderChart: ChartRenderer;
}

export async function renderFor(ports: RenderPorts, chart: Chart, release: ReleaseName): Promise<Rendered> {
  const { api, records, renderChart } = ports;
  const [version, { resources }] = await Promise.all([api.send("GET", "/version"), api.catalogue()]);
  const record = await recordFor(records, release, resources);
  const request: RenderRequest = { chart, release, version, resources, record, objects: [] };

  for (let round = 1; ; round++) {
    const { manifest = "", definitions = "", refusal, missed, doubts } = await renderChart(request);
    const objects = parseReleaseManifest(manifest, `the chart ${chart.name}`);
    const { own, withheld } = await lookUp(api, request, missed);
    if (own.length > 0 && round < MAX_ROUNDS) {
      request.objects.push(...own);
      continue;
    }
    // Helm itself asks whether each new object exists. If one does, the engine says whose it is.
    const isDeclared = ({ apiVersion, plural, name }: Lookup): boolean =>
      objects.some(
        (each) => each.metadata.name === name && resourceOf(resources, { apiVersion, plural })?.kind === each.kind,
      );
    const unseen = [
      ...withheld.filter((each) => !isDeclared(each)).map(describeLookup),
      ...own.map(({ kind }) => kind),
    ];
    const secrets = request.objects.filter(({ kind }) => kind === "Secret");
    const values = [...textsIn(record?.config), ...chart.valueFiles.flatMap(scalarsIn)];
    return {
      objects,
      installedFirst: parseReleaseManifest(definitions, `the crds/ of ${chart.name}`),
      refusal: refusal && withoutValues(refusal, values),
      doubts: unseen.length > 0 ? [...doubts, describeUnseen(unseen)] : doubts,
      secrets,
    };
  }
}

/** The values and the revision that an upgrade starts from, and the names of the objects that are not new to it. */
async function recordFor(
  records: ReleaseRecords,
  release: ReleaseName,
  served: Resource[],
): Promise<JsonObject | undefined> {
  const stored = await records.find(release);
  if (!stored) return undefined;
  const { head, objects } = stored.deployed ?? stored.newest;
  const whole = await records.whole(head);
  // Helm stops at a kind that is no longer served. The engine says so too, and more.
  const names = objects
    .filter((object) => served.some(({ apiVersion, kind }) => apiVersion === object.apiVersion && kind === object.kind))
    .map(({ apiVersion, kind, metadata: { namespace, name } }) =>
      stringifyJson({ apiVersion, kind, metadata: { namespace, name } }),
    );
  return {
    version: stored.newest.head.revision,
    config: whole.config,
    chart: { metadata: dig(whole, "chart", "metadata"), values: dig(whole, "chart", "values") },
    manifest: names.map((name) => `---\n# Source: record\n${name}\n`).join(""),
  };
}

/** A `lookup` could copy any Secret into the output, so a chart is shown only the objects of its own release. */
async function lookUp(
  api: RenderPorts["api"],
  { release, resources }: RenderRequest,
  missed: Lookup[],
): Promise<{ own: KubeObject[]; withheld: Lookup[] }> {
  const lookups = [...new Map(missed.map((each) => [JSON.stringify(each), each])).values()];
  const [own, withheld]: [KubeObject[], Lookup[]] = [[], lookups.splice(MAX_LOOKUPS)];
  const isOwn = (object: KubeObject): boolean => sameJson({ ...markedRelease(object) }, { ...release });
  const read = async (lookup: Lookup): Promise<void> => {
    const [{ namespace, name }, resource] = [lookup, resourceOf(resources, lookup)];
    if (!resource || !name) return void withheld.push(lookup);
    try {
      const object = await api.get({ resource, namespace, name });
      if (object && isOwn(object)) own.push(object);
      else if (object) withheld.push(lookup);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      withheld.push(lookup);
    }
  };
  await pMap(lookups, read, { concurrency: READS_AT_ONCE });
  return { own, withheld };
}

function resourceOf(resources: Resource[], { apiVersion, plural }: Lookup): Resource | undefined {
  return resources.find((each) => each.apiVersion === apiVersion && each.plural === plural);
}

/** Without its name, which the chart may have made of a value. */
function describeLookup({ plural, name }: Lookup): string {
  return name ? `one of the ${plural}` : `the list of ${plural}`;
}

function describeUnseen(unseen: string[]): string {
  return (
    `The chart looks up ${firstFew(distinct(unseen).sort(), 5)}, and the fleet shows a chart only its own release's objects. ` +
    'Ask this cluster with "fieldwarden preflight", which uses your own access.'
  );
}

function scalarsIn(valueFile: string): string[] {
  return parseYamlDocuments(valueFile, "--values").flatMap(({ value }) => textsIn(value));
}
