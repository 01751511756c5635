import { holds, usesApply } from "../fields/entries.ts";
import { LEAVE_IT_OUT, lines } from "./advice-text.ts";
import type { Applier } from "./applier.ts";
import { prunedByKubectl } from "./kubectl-prune.ts";
import { LAST_APPLIED, LAST_APPLIED_ANNOTATION } from "./last-applied.ts";
import { clientSideApplyRequests } from "./requests/client-side-apply.ts";
import { foldingAfter, serverSideRequests } from "./requests/requests.ts";

const SERVER_SIDE_MANAGER = "kubectl";

const CLIENT_SIDE_MANAGER = "kubectl-client-side-apply";

export const CREATING_MANAGERS: readonly string[] = [CLIENT_SIDE_MANAGER, "kubectl-create"];

/** The names under which kubectl installs a manifest. Where another deployer has taken over, they are stale. */
export const INSTALLING_MANAGERS: readonly string[] = [...CREATING_MANAGERS, "kubectl-replace", "kubectl-last-applied"];

/** The names under which people change an object by hand. */
export const EDITING_MANAGERS: readonly string[] = [
  "kubectl",
  "kubectl-*",
  "kubectl.exe",
  "oc",
  "k9s",
  "headlamp",
  "dashboard",
  "lens",
  "argocd-server",
  "rancher",
  // Without a name of its own, a client writes under the first word of its user agent.
  "Mozilla",
  "curl",
  "Wget",
  "HTTPie",
  "PostmanRuntime",
  "insomnia",
  "OpenAPI-Generator",
  "Swagger-Codegen",
  "python-requests",
  "Python-urllib",
  "node-fetch",
  "undici",
  "axios",
];

export const kubectl: Applier = {
  deployer: "kubectl",
  title: "kubectl",
  managers: [SERVER_SIDE_MANAGER, ...INSTALLING_MANAGERS],
  clientSide: "three-way",
  forces: false,
  howToForce: "kubectl apply --server-side --force-conflicts",
  isRunByHand: true,
  howToReplace: "kubectl replace",
  prunes: prunedByKubectl,
  record: { annotation: LAST_APPLIED_ANNOTATION, isComplete: true },
  releaseOf: ({ metadata: { namespace } }) => ({ deployer: "kubectl", name: namespace ?? "cluster" }),
  methodOf: (manager) => (manager === SERVER_SIDE_MANAGER ? "server-side" : "three-way"),

  requests({ manager, method, wasClientSide, options }) {
    // A command that was typed names its manager, or has the usual one for its method.
    const typed =
      options && (options.manager ?? (method === "server-side" ? SERVER_SIDE_MANAGER : CLIENT_SIDE_MANAGER));
    const isStrict = !options?.isLenient;
    if (method !== "server-side") {
      const requests = clientSideApplyRequests(typed ?? manager, isStrict);
      return options?.recreates ? { ...requests, recreates: "if-invalid" } : requests;
    }
    const folding = foldingAfter((entry) => !usesApply(entry) && holds(entry, LAST_APPLIED));
    return serverSideRequests(
      typed ?? (wasClientSide ? SERVER_SIDE_MANAGER : manager),
      options?.forcesConflicts === true,
      folding,
    );
  },

  advise: (_object, _paths, method) =>
    method === "server-side"
      ? lines(LEAVE_IT_OUT)
      : lines(
          "# Take the field out of the manifest. Before the next apply, which would otherwise reset it, run:",
          "kubectl apply set-last-applied -f MANIFEST",
        ),
};
