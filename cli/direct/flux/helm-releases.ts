// The upgrades that helm-controller will make of the HelmReleases that a Kustomization changes.

import {
  HELM_RELEASES,
  helmReleaseOf,
  isHelmRelease,
  whyReinstalled,
} from "../../../shared/appliers/flux/helm-release.ts";
import { isLabelledFor } from "../../../shared/appliers/flux/resource.ts";
import { helmController } from "../../../shared/appliers/helm/helm-controller.ts";
import { isHook } from "../../../shared/appliers/helm/marks.ts";
import type { UpgradeOptions } from "../../../shared/appliers/upgrade-options.ts";
import { partition } from "../../../shared/basics/collections.ts";
import { dig, isJsonObject, type Json, listAt, textAt } from "../../../shared/basics/json.ts";
import { ApiError } from "../../../shared/cluster/kube-api.ts";
import { describeRef, type KubeObject, refOf } from "../../../shared/fields/object.ts";
import { InputError } from "../../../shared/formats/input-error.ts";
import { ToolError } from "../../input/run-tool.ts";
import { scratchFile } from "../../input/scratch.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { CommandLine } from "../programs/flags.ts";
import { HELM_FLAGS } from "../programs/helm-flags.ts";
import { recordOf } from "../programs/helm-record.ts";
import { HelmRun } from "../programs/helm-run.ts";
import type { Upgrade } from "../programs/program.ts";
import { masker, wordsToHide } from "../secrets.ts";
import { kustomized } from "./build.ts";
import { type Chart, chartOf, isInCheckout, sourceRefOf } from "./chart-source.ts";
import { builtAs, type Checkout, isChanged, NotFollowed } from "./checkout.ts";
import { valuesOf, valuesRefsOf } from "./values.ts";

const NO_ANSWER = /cluster unreachable|is forbidden: User|Unauthorized|missing in charts\/ directory/i;

export async function followHelmReleases(checkout: Checkout): Promise<{ upgrades: Upgrade[]; doubts: string[] }> {
  const [upgrades, doubts]: [Upgrade[], string[]] = [[], []];
  // One that is deployed from elsewhere may take its values or its chart's source from this build.
  const { lists } = checkout.live;
  const all = await lists.get(HELM_RELEASES);
  const { objects } = all.problem
    ? await lists.get({ ...HELM_RELEASES, namespace: checkout.source.metadata.namespace })
    : all;
  const others = objects.filter((each) => !builtAs(checkout, refOf(each)) && !isLabelledFor(checkout.source, each));
  for (const release of [...checkout.built.filter(isHelmRelease), ...others]) {
    try {
      if (dig(release, "spec", "suspend") !== true && (await isUpgraded(checkout, release)))
        upgrades.push(await upgradeOf(checkout, release));
    } catch (error) {
      if (!(error instanceof NotFollowed || error instanceof InputError || error instanceof ApiError)) throw error;
      doubts.push(`What ${describeRef(refOf(release))} will do was not followed: ${error.message}.`);
    }
  }
  return { upgrades, doubts };
}

async function isUpgraded(checkout: Checkout, release: KubeObject): Promise<boolean> {
  const inputs = [refOf(release), sourceRefOf(release), ...valuesRefsOf(release).map(({ ref }) => ref)];
  if ((await Promise.all(inputs.map((ref) => isChanged(checkout, ref)))).includes(true)) return true;
  if (!builtAs(checkout, refOf(release)) || !isInCheckout(checkout, release)) return false;
  const running = listAt(await checkout.live.get(refOf(release)), "status", "history")[0];
  const followsCommits = dig(release, "spec", "chart", "spec", "reconcileStrategy") === "Revision";
  return followsCommits || (await chartOf(checkout, release)).version !== dig(running, "chartVersion");
}

async function upgradeOf(checkout: Checkout, release: KubeObject): Promise<Upgrade> {
  const live = await checkout.live.get(refOf(release));
  const helmRelease = helmReleaseOf(release);
  const action = (await recordOf(checkout.api, helmRelease)) ? "upgrade" : "install";
  const setting = (key: string): Json | undefined => dig(release, "spec", action, key);
  const [strange] = [
    ...["kubeConfig", "postRenderStrategy"].filter((key) => dig(release, "spec", key)),
    ...["preserveValues", "disableTakeOwnership"].filter(setting).map((key) => `${action}.${key}`),
  ];
  if (strange) throw new NotFollowed(`spec.${strange} is not modelled`);
  const chart = await chartOf(checkout, release);
  const moved = live && whyReinstalled(live, release, chart.name);
  if (moved)
    throw new NotFollowed(
      `${moved}, so Flux uninstalls the release, and the install that follows cannot be tried beforehand`,
    );

  const method = setting("serverSideApply");
  const serverSide = method === undefined || method === "auto" ? undefined : method === true || method === "enabled";
  const options: UpgradeOptions = {
    deployer: helmController.deployer,
    runBy: helmController,
    mayInstall: true,
    createsNamespace: setting("createNamespace") === true,
    replaces: setting("force") === true,
    skipsHooks: setting("disableHooks") === true,
    isLenient: setting("disableOpenAPIValidation") === true,
    historyMax: Number(dig(release, "spec", "maxHistory") ?? 5),
  };
  const known = { helmRelease, options, serverSide, sources: [release], defaultNamespace: helmRelease.namespace };
  return { ...known, ...(await render(checkout, release, chart, action)) };
}

async function render(
  checkout: Checkout,
  release: KubeObject,
  chart: Chart,
  action: "install" | "upgrade",
): Promise<Upgrade> {
  const { namespace, name } = helmReleaseOf(release);
  const settings = dig(release, "spec", action);
  const values = await valuesOf(checkout, release);
  const flags = [
    ...chart.flags,
    ...flagsOf({
      values: values.map(scratchFile),
      "skip-schema-validation": dig(settings, "disableSchemaValidation") === true,
    }),
  ];
  const helm = new HelmRun(new CommandLine(["helm", "upgrade", ...flags, "--", name, chart.reference], HELM_FLAGS));
  // This also shows whether the chart can be had at all.
  const definitions = await helm.definitions();
  try {
    const more = flagsOf({ "is-upgrade": action === "upgrade", "skip-tests": true });
    const {
      isHelm3: _,
      upgradeTo,
      ...rest
    } = await helm.template({ ...checkout.destination, namespace }, checkout.api, more, definitions);
    return {
      ...rest,
      upgradeTo: await postRendered(release, upgradeTo),
      installedFirst: await definitionsWritten(checkout, settings, definitions),
    };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const said = masker(wordsToHide(values.flatMap((text) => text.split(/["']/))))(error.said);
    if (NO_ANSWER.test(said)) throw new NotFollowed(said);
    return { refused: `Helm stops with: ${said}` };
  }
}

async function postRendered({ spec }: KubeObject, manifests: KubeObject[]): Promise<KubeObject[]> {
  const commonMetadata = dig(spec, "commonMetadata");
  const steps = [
    ...listAt(spec, "postRenderers").map((each) => dig(each, "kustomize")),
    commonMetadata && { commonMetadata },
  ];
  let [hooks, objects] = partition(manifests, isHook);
  for (const step of objects.length > 0 ? steps.filter(isJsonObject) : []) objects = await kustomized(objects, step);
  return [...objects, ...hooks];
}

/** Unlike Helm, it creates a chart's new definitions on an upgrade too. */
async function definitionsWritten(
  { live }: Checkout,
  settings: Json | undefined,
  definitions: KubeObject[],
): Promise<KubeObject[]> {
  const policy = textAt(settings, "crds") ?? (dig(settings, "skipCRDs") ? "Skip" : "Create");
  if (policy !== "Create") return policy === "Skip" ? [] : definitions;
  const existing = await Promise.all(definitions.map((each) => live.get(refOf(each))));
  return definitions.filter((_, index) => !existing[index]);
}
