// `helm fieldwarden [fix] [FLAGS] upgrade …`, as plugin.yaml hands it over.
import { delimiter } from "node:path";
import { flagsOf } from "../terminal/shell.ts";

/** Helm takes its global flags out, and passes them as variables. They go back in, so that printed commands have them. */
export function fromHelm(args: string[]): string[] {
  const {
    HELM_BIN = "helm",
    HELM_NAMESPACE,
    HELM_KUBECONTEXT,
    HELM_KUBEASUSER,
    HELM_KUBEASGROUPS,
    KUBECONFIG,
  } = process.env;
  const [verb, rest] = args[0] === "fix" ? ["fix", args.slice(1)] : ["preflight", args];
  if (rest.includes("--help") || rest.includes("-h")) return [verb, "--help"];
  const start = rest.indexOf("upgrade");
  if (start < 0)
    throw new Error("usage: helm fieldwarden [fix] [fieldwarden's flags] upgrade RELEASE CHART [Helm's flags]");
  const global = flagsOf({
    namespace: HELM_NAMESPACE,
    kubeconfig: KUBECONFIG?.includes(delimiter) ? undefined : KUBECONFIG,
    "kube-context": HELM_KUBECONTEXT,
    "kube-as-user": HELM_KUBEASUSER,
    "kube-as-group": HELM_KUBEASGROUPS?.split(",").filter(Boolean),
  });
  return [verb, ...rest.slice(0, start), "--", HELM_BIN, "upgrade", ...global, ...rest.slice(start + 1)];
}
