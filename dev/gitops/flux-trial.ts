// One history against `flux diff kustomization`, which is Flux's own build and dry run. The past is imitated.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import type { KubeObject } from "../../shared/fields/object.ts";
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { meddle, read } from "../differential/play.ts";
import { removeScratchFolder, scratchFolder } from "../processes.ts";
import { type ProgramResult, runProgram } from "../run-program.ts";
import type { History } from "./history.ts";
import { imitateFlux } from "./imitations.ts";
import { type Product, type Trial, wrongNames, wrongVerdict } from "./product.ts";
import { configure, kustomization } from "./resources.ts";

export function folderWith(objects: KubeObject[]): string {
  const folder = scratchFolder("manifests");
  writeFileSync(join(folder, "objects.yaml"), objects.map((each) => dump(each, { skipInvalid: true })).join("---\n"));
  return folder;
}

export function fluxDiff({ access, namespace }: Actors, folder: string): Promise<ProgramResult> {
  const args = [
    "diff",
    "kustomization",
    namespace,
    `--namespace=${namespace}`,
    `--path=${folder}`,
    "--progress-bar=false",
  ];
  return runProgram("flux", args, {
    env: { PATH: process.env.PATH, HOME: access.folder, KUBECONFIG: access.kubeconfigs.deployer },
  });
}

export async function tryWithFlux(access: ClusterAccess, product: Product, history: History): Promise<Trial> {
  const actors = await Actors.inNewNamespace(access, `flux-${history.seed}`);
  const { namespace } = actors;
  await playPast(actors, history);
  const folder = folderWith(history.coming);
  const answer = await product.preflight([`--kustomization=${namespace}/${namespace}`, `--upgrade-to=${folder}`]);
  const { status, stdout, stderr } = await fluxDiff(actors, folder);
  removeScratchFolder(folder);

  const named = (action: string): string[] =>
    [...stdout.matchAll(new RegExp(`([^/\\s]+) ${action}$`, "gm"))].map(([, name = ""]) => name);
  const existing = await Promise.all(history.coming.map((each) => read(actors, each)));
  await actors.send("DELETE", `/api/v1/namespaces/${namespace}/services`);
  const recreated = named("created").filter((name) => existing.some((live) => live?.metadata.name === name));
  const error = status === 0 || (status === 1 && !stderr.includes("✗")) ? undefined : stderr;
  const deleted = answer.sideEffects.filter(({ type }) => type === "deleted").map(({ object }) => object.name);

  // To mask a Secret, the command takes the quotes off its stringData. The controller does not.
  if (error?.includes("stringData")) return { outcomes: ["could not decide"], mistakes: [] };
  // The diff does not try the creation that follows a forced deletion, so it cannot say whether that succeeds.
  const failing = answer.findings.filter(({ fatal }) => fatal).map(({ object }) => object.name);
  if (!error && failing.length > 0 && failing.every((name) => recreated.includes(name))) {
    return {
      outcomes: ["could not decide"],
      mistakes: wrongNames("deleted", deleted, [...named("deleted"), ...recreated]),
    };
  }
  const gone = [...named("deleted"), ...recreated];
  return {
    outcomes: [
      error ? "failed" : "succeeded",
      ...(!error && gone.length > 0 ? ["deleted or recreated an object"] : []),
    ],
    mistakes: [...wrongVerdict(answer, error), ...(error ? [] : wrongNames("deleted", deleted, gone))],
  };
}

async function playPast(actors: Actors, { past, spec, onLive }: History): Promise<void> {
  let { status } = await imitateFlux(actors, [], spec.before);
  for (const step of past) {
    if (step.action !== "deploy") await meddle(actors, step);
    // A version that the server refuses leaves the inventory as it was.
    else ({ status } = await imitateFlux(actors, step.objects, spec.before).catch(() => ({ status })));
  }
  if (onLive && (await read(actors, onLive.object))) {
    await actors.patch(onLive.object, { metadata: { annotations: onLive.annotations } }, "kubectl-annotate", {
      type: "merge",
    });
  }
  await configure(actors, { ...kustomization(actors.namespace, spec.after), status });
}
