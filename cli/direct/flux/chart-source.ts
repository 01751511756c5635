// Where the user's Helm can get a HelmRelease's chart.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join, sep } from "node:path";
import { dig, textAt } from "../../../shared/basics/json.ts";
import { describeRef, identityOf, type KubeObject, type ObjectRef } from "../../../shared/fields/object.ts";
import { parseYamlDocuments } from "../../../shared/formats/yaml.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { type Checkout, comingObject, NotFollowed } from "./checkout.ts";

const SOURCES = "source.toolkit.fluxcd.io/v1";

export interface Chart {
  /** As `helm upgrade` takes it. */
  reference: string;
  flags: string[];
  name: string;
  /** Known if the chart is in the checkout. */
  version?: string | undefined;
}

/** The repository, or the chart resource, that it names. */
export function sourceRefOf({ metadata, spec }: KubeObject): ObjectRef {
  const ref = dig(spec, "chartRef") ?? dig(spec, "chart", "spec", "sourceRef") ?? dig(spec, "sourceRef");
  const [kind = "", name = "", namespace = metadata.namespace] = ["kind", "name", "namespace"].map((key) =>
    textAt(ref, key),
  );
  return { apiVersion: SOURCES, kind, namespace, name };
}

/** Whether its chart comes from the same repository as the Kustomization's own files. */
export const isInCheckout = ({ source }: Checkout, release: KubeObject): boolean =>
  !dig(release, "spec", "chartRef") && identityOf(sourceRefOf(release)) === identityOf(sourceRefOf(source));

export async function chartOf(checkout: Checkout, release: KubeObject): Promise<Chart> {
  const template = dig(release, "spec", "chart", "spec");
  const [chart = "", version] = ["chart", "version"].map((key) => textAt(template, key));
  if (dig(template, "valuesFiles")) throw new NotFollowed("its chart has valuesFiles, which are not modelled");
  if (isInCheckout(checkout, release)) return inCheckout(checkout, chart);

  const ref = sourceRefOf(release);
  const repository = await comingObject(checkout, ref);
  const url = textAt(repository, "spec", "url")?.replace(/\/+$/, "") ?? "";
  if (!repository) throw new NotFollowed(`${describeRef(ref)} does not exist`);
  if (ref.kind === "HelmRepository" && /^https?:\/\//.test(url) && /^\w[\w.-]*$/.test(chart))
    return { reference: chart, flags: flagsOf({ repo: url, version }), name: chart };
  if (ref.kind === "HelmRepository" && url.startsWith("oci://"))
    return { reference: `${url}/${chart}`, flags: flagsOf({ version }), name: basename(chart) };
  const [digest, semver, tag] = ["digest", "semver", "tag"].map((key) => textAt(repository, "spec", "ref", key));
  if (ref.kind === "OCIRepository" && url.startsWith("oci://") && (digest ?? semver ?? tag))
    return {
      reference: digest ? `${url}@${digest}` : url,
      flags: flagsOf({ version: digest ? undefined : (semver ?? tag) }),
      name: basename(url),
    };
  throw new NotFollowed(`Helm cannot get its chart from ${describeRef(ref)}`);
}

async function inCheckout({ source, path }: Checkout, chart: string): Promise<Chart> {
  const within = join(sep, textAt(source, "spec", "path") ?? "").replace(/[\\/]$/, "");
  // A path cannot lead out of the repository.
  const reference = join(path.slice(0, path.length - within.length), join(sep, chart));
  const file = join(reference, "Chart.yaml");
  if (!path.endsWith(within) || !existsSync(file))
    throw new NotFollowed(`its chart ${chart} is not in the checkout that ${path} is part of`);
  const [{ value } = { value: null }] = parseYamlDocuments(await readFile(file, "utf8"), file);
  return { reference, flags: [], name: textAt(value, "name") ?? "", version: textAt(value, "version") };
}
