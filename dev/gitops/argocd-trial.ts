// One history from start to end: fieldwarden answers first, and the real Argo CD must then agree.
import { dig, listAt, textAt } from "../../shared/basics/json.ts";
import type { PreflightResult, SideEffect } from "../../shared/engine/preflight/result.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { Actors } from "../actors.ts";
import { meddle, read } from "../differential/play.ts";
import { eventually } from "../processes.ts";
import type { ArgoHistory } from "./history.ts";
import { type Product, type Trial, wrongNames, wrongVerdict } from "./product.ts";
import { RealApplication } from "./real-application.ts";
import type { ArgoCd } from "./real-argocd.ts";

interface Stage {
  actors: Actors;
  application: RealApplication;
  product: Product;
  history: ArgoHistory;
  /** What follows `fieldwarden preflight` or `fieldwarden fix`. */
  question: string[];
  sync(): Promise<string | undefined>;
}

const optionsIn = (spec: ArgoHistory["spec"]["after"]): string[] =>
  listAt(spec, "syncPolicy", "syncOptions").map(String);

export async function tryWithArgoCd(argoCd: ArgoCd, product: Product, history: ArgoHistory): Promise<Trial> {
  const actors = await Actors.inNewNamespace(argoCd.home.access, `argocd-${history.seed}`);
  const application = new RealApplication(argoCd, actors.namespace);
  try {
    await playPast(actors, application, history);
    const { coming, spec, flags } = history;
    const revision = application.commit(coming);
    await application.configure(revision, spec.after);
    const command = flags && ["argocd", "app", "sync", application.name, "--revision", revision, ...flags];
    const stage: Stage = {
      ...{ actors, application, product, history },
      question: command ? ["--", ...command] : ["--namespace", actors.namespace, "--upgrade-to", application.folder],
      sync: () => (command ? application.run(command) : application.sync(revision, optionsIn(spec.after))),
    };
    const first = await playRound(stage);
    if (!first.error || first.mistakes.length > 0) return first;

    // A sync that fails has applied the other objects, so the advice is asked for again.
    const { findings } = await product.preflight(stage.question);
    if (findings.length === 0 || !findings.filter(({ fatal }) => fatal).every(offersRepair)) return first;
    await product.run(["fix", "--yes", "--revert-edits", "--accept=all", ...stage.question]);
    const second = await playRound(stage);
    const unrepaired = second.error ? [`the advised fix did not clear the way: ${second.error}`] : [];
    return { outcomes: [...first.outcomes, "repaired"], mistakes: [...unrepaired, ...second.mistakes] };
  } finally {
    await application.remove();
    // A server has fewer than 3,000 node ports.
    await actors.send("DELETE", `/api/v1/namespaces/${actors.namespace}/services`);
  }
}

const offersRepair = ({ outcome, reason }: Finding): boolean =>
  outcome === "planned" || reason === "held" || reason === "needs-revert-edits";

async function playPast(actors: Actors, application: RealApplication, history: ArgoHistory): Promise<void> {
  const { past, spec, isAdopted, onLive } = history;
  for (const step of past) {
    if (step.action !== "deploy") await meddle(actors, step);
    else {
      if (isAdopted && step === past[0]) await actors.clientSideApply(...step.objects.filter((each) => !isHook(each)));
      const revision = application.commit(step.objects);
      await application.configure(revision, spec.before);
      await application.sync(revision, optionsIn(spec.before));
    }
  }
  if (onLive && (await read(actors, onLive.object))) {
    await actors.patch(onLive.object, { metadata: { annotations: onLive.annotations } }, "kubectl-annotate", {
      type: "merge",
    });
  }
}

const isHook = ({ metadata }: KubeObject): boolean =>
  Object.keys(metadata.annotations ?? {}).some((key) => key.endsWith("/hook"));

async function playRound(stage: Stage): Promise<Trial & { error: string | undefined }> {
  const { actors, product, history } = stage;
  const known = [...history.coming, ...history.past.flatMap((step) => (step.action === "deploy" ? step.objects : []))];
  const objects = [...new Map(known.map((each) => [each.metadata.name, each])).values()].filter(
    (each) => !isHook(each),
  );
  // Whether a hook is there at a given moment depends on Argo CD's timing.
  const hooks = known
    .filter(isHook)
    .map(({ metadata }) => metadata.name)
    .filter((name) => !objects.some((each) => each.metadata.name === name));
  const readAll = async (): Promise<KubeObject[]> =>
    (await Promise.all(objects.map((each) => read(actors, each)))).flatMap((live) =>
      live && !live.metadata.deletionTimestamp ? [live] : [],
    );

  const before = await readAll();
  const answer = await product.preflight(stage.question);
  const error = await stage.sync();
  const after = await readAll();
  const gone = before.filter(({ metadata }) => !after.some((each) => each.metadata.uid === metadata.uid));
  const outcomes = [error ? "failed" : "succeeded", ...(gone.length > 0 ? ["deleted or recreated an object"] : [])];

  const mistakes = wrongVerdict(answer, error);
  if (mistakes.length > 0) return { outcomes, mistakes, error };
  const namesOf = (test: (effect: SideEffect) => unknown): string[] =>
    answer.sideEffects.filter(test).map(({ object }) => object.name);
  const deleted = namesOf(({ type }) => type === "deleted").filter((name) => !hooks.includes(name));
  const goneNames = gone.map(({ metadata }) => metadata.name);
  // A sync that fails may stop before it comes to an object.
  mistakes.push(
    ...wrongNames("deleted", error ? deleted.filter((name) => goneNames.includes(name)) : deleted, goneNames),
  );
  if (error) return { outcomes, mistakes, error };

  const claims = gone.filter(({ kind }) => kind === "PersistentVolumeClaim").map(({ metadata }) => metadata.name);
  mistakes.push(
    ...wrongNames(
      "data lost",
      namesOf(({ losesData, type }) => losesData && type === "deleted"),
      claims,
    ),
  );
  const outOfSync = await wrongStatus(stage, answer);
  return { outcomes: [...outcomes, ...outOfSync.outcomes], mistakes: [...mistakes, ...outOfSync.mistakes], error };
}

/** The objects that stay OutOfSync must be those of which the product said so. */
async function wrongStatus({ application }: Stage, { sideEffects }: PreflightResult): Promise<Trial> {
  const foretold = sideEffects.filter(({ message }) => message.includes("OutOfSync")).map(({ object }) => object.name);
  const compare = async (): Promise<Trial> => {
    await application.status();
    const real = listAt(await application.get(), "status", "resources")
      .filter((each) => dig(each, "status") === "OutOfSync")
      .map((each) => textAt(each, "name") ?? "");
    return { outcomes: real.length > 0 ? ["stayed OutOfSync"] : [], mistakes: wrongNames("OutOfSync", foretold, real) };
  };
  // Argo CD's cache lags behind its own writes.
  const agreed = async (): Promise<Trial> => {
    const trial = await compare();
    return trial.mistakes.length === 0 ? trial : Promise.reject();
  };
  return eventually(agreed, 10).catch(compare);
}
