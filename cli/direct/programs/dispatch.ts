// Hands the words after `--` to their program's module.
import { basename } from "node:path";
import { listed } from "../../../shared/basics/words.ts";
import type { DirectOptions } from "../options.ts";
import { valuesGiven } from "../secrets.ts";
import { CommandLine } from "./flags.ts";
import type { Program } from "./program.ts";

const PROGRAMS: Record<string, () => Promise<Program>> = {
  argocd: async () => (await import("../argocd/sync.ts")).argocd,
  helm: async () => (await import("./helm.ts")).helm,
  helmfile: async () => (await import("./helmfile.ts")).helmfile,
  kubectl: async () => (await import("./kubectl.ts")).kubectl,
};

/** The options, with the command that `words` hold. */
export async function withCommand(options: DirectOptions): Promise<DirectOptions> {
  const { words, kubeconfig, namespace, context: [context, another] = [] } = options;
  if (!words) return options;
  const program = await programOf(words[0]);
  const command = new CommandLine(words, program.flags);
  const steps = await program.steps(command, { kubeconfig, namespace, context: another ? undefined : context });
  const secrets = [...valuesGiven(command.secretFlags), ...steps.flatMap((step) => step.secrets ?? [])];
  const named = steps.flatMap(({ destination }) => destination.kubeconfig ?? []);
  if (named.some((each) => each !== (kubeconfig ?? named[0]))) throw new Error("two different kubeconfigs are named");
  for (const { destination: own, begin } of another || options.allContexts ? [] : steps)
    begin?.({
      kubeconfig: kubeconfig ?? named[0],
      context: own.context ?? context,
      namespace: own.namespace ?? namespace,
    });
  return { ...options, kubeconfig: kubeconfig ?? named[0], command: { shown: command.shown, secrets, steps } };
}

/** Such as `helm`, `./bin/helm3` or `kubectl-v1.34`. Any other program might deploy, whatever flags it is given. */
function programOf(path = ""): Promise<Program> {
  const name = /(?:^|[-_.])([a-z]+?)(?:[-_.]?v?\d[\d.]*)?(?:\.exe)?$/.exec(basename(path))?.[1] ?? "";
  if (Object.hasOwn(PROGRAMS, name)) return (PROGRAMS[name] as () => Promise<Program>)();
  if (/\s/.test(path)) throw new Error("give the command after -- word by word, with no quotes around it");
  const cause = path ? `${JSON.stringify(path.split("=")[0])} is not a deployer's program` : "no command follows --";
  throw new Error(`${cause}. fieldwarden reads the commands of ${listed(Object.keys(PROGRAMS))}`);
}
