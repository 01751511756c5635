// `--upgrade-to` and its flags. A chart goes through the same code as the `helm upgrade` that they stand for.

import { resolve } from "node:path";
import { isPending } from "../../shared/appliers/helm/history.ts";
import type { ReleaseName } from "../../shared/appliers/release.ts";
import { partition, remember } from "../../shared/basics/collections.ts";
import { stringifyJson, textsIn } from "../../shared/basics/json.ts";
import type { ManifestOptions } from "../../shared/formats/manifests.ts";
import type { KubeClient } from "../../shared/kube/client.ts";
import { isChart, needsName, UNNAMED } from "../input/chart.ts";
import { hasKustomization } from "../input/kustomization.ts";
import { hasNestedManifests, readManifests } from "../input/manifest-files.ts";
import { rereadable, scratchFile } from "../input/scratch.ts";
import { flagsOf } from "../terminal/shell.ts";
import type { Cluster } from "./clusters.ts";
import type { ComingVersion } from "./coming.ts";
import type { DirectOptions } from "./options.ts";
import { CommandLine } from "./programs/flags.ts";
import { helmStep } from "./programs/helm.ts";
import { HELM_FLAGS } from "./programs/helm-flags.ts";
import { recordOf } from "./programs/helm-record.ts";
import { HelmRun } from "./programs/helm-run.ts";
import type { Upgrade } from "./programs/program.ts";
import { masker, wordsToHide } from "./secrets.ts";

/** Reads the files now, and puts the charts off until there is a cluster. */
export async function readUpgradeTo(given: DirectOptions, reading: ManifestOptions): Promise<ComingVersion> {
  const { upgradeTo = [], values, set, reuseValues, serverSide } = given;
  const remote = upgradeTo.find((path) => /^(oci|https?):\/\//.test(path));
  if (remote) throw new Error(`${remote} is not on this machine: pass your whole command, after --`);
  const [charts, files] = partition(upgradeTo, isChart);
  if (charts.length === 0 && (values ?? set ?? reuseValues)) {
    throw new Error("--values, --set and --reuse-values need a chart as --upgrade-to");
  }
  const leftOut: string[] = [];
  const onLeftOut = (message: string): void => {
    leftOut.push(message);
    reading.onLeftOut?.(message);
  };
  const plain = files.length > 0 ? await readManifests(files, { ...reading, onLeftOut }) : [];
  const options = { ...given, values: values && (await Promise.all(values.map(rereadable))) };
  const isBuilt = charts.length > 0 || (await Promise.all(files.map(hasKustomization))).includes(true);
  const origin: Upgrade["origin"] = isBuilt
    ? "built"
    : (await Promise.all(files.map(hasNestedManifests))).includes(true)
      ? "nested files"
      : "files";
  const rendered = new Map<string, Promise<Upgrade[]>>();
  return {
    needsRelease: charts.length > 0 && !given.helmRelease,
    on: (cluster, api, helmRelease = given.helmRelease) =>
      remember(rendered, JSON.stringify([cluster.name, helmRelease]), async () => {
        const parts = await Promise.all(charts.map((chart) => render(chart, helmRelease, options, cluster, api)));
        const stopped = parts.find(({ refused }) => refused);
        const all = <Key extends "upgradeTo" | "leftOut" | "notes" | "installedFirst">(key: Key) =>
          parts.flatMap((part): NonNullable<Upgrade[Key]>[number][] => part[key] ?? []);
        if (stopped) return [{ helmRelease, refused: stopped.refused, isStuck: stopped.isStuck }];
        // The Helm on the PATH need not be the one that deploys, so it does not say which method is used.
        return [
          {
            ...{ helmRelease, serverSide, origin, notes: all("notes") },
            upgradeTo: [...plain, ...all("upgradeTo")],
            leftOut: [...leftOut, ...all("leftOut")],
            installedFirst: parts.some((part) => part.installedFirst) ? all("installedFirst") : undefined,
          },
        ];
      }),
  };
}

async function render(
  chart: string,
  release: ReleaseName | undefined,
  options: DirectOptions,
  cluster: Cluster,
  api: KubeClient,
): Promise<Upgrade> {
  const { values = [], set, reuseValues, kubeconfig } = options;
  const context = options.context || options.allContexts ? cluster.name : undefined;
  const destination = { kubeconfig, context, namespace: release?.namespace ?? cluster.namespace };
  const commandWith = (files: string[]): CommandLine => {
    const flags = flagsOf({ install: true, values: files, set, "reuse-values": reuseValues });
    // An absolute path cannot be taken for a repository's chart.
    return new CommandLine(["helm", "upgrade", ...flags, "--", release?.name ?? UNNAMED, resolve(chart)], HELM_FLAGS);
  };
  const stored = release && (await recordOf(api, release));
  const isOrdinary =
    !stored ||
    (stored.head.kind === "Secret" && stored.head.namespace === release.namespace && !isPending(stored.newest.head));
  if (release && isOrdinary) return (await helmStep(commandWith(values)).upgrades(destination, cluster, api))[0] ?? {};

  // Helm cannot dry-run a release that is not named, is locked, or has its record elsewhere, as under Flux.
  if (stored && reuseValues) throw new Error("Helm cannot dry-run this release, so pass its values with --values");
  const own =
    stored?.whole.config && values.length === 0 && !set ? [scratchFile(stringifyJson(stored.whole.config))] : [];
  const result = await new HelmRun(commandWith([...own, ...values]))
    .template(destination, api, flagsOf({ "is-upgrade": Boolean(stored), "skip-tests": true }))
    .catch(({ message }: Error) =>
      Promise.reject(new Error(masker(wordsToHide(textsIn(stored?.whole.config)))(message))),
    );
  if (stringifyJson(result.upgradeTo).includes(UNNAMED)) throw needsName(chart);
  return result;
}
