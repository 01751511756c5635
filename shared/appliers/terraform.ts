import { LEAVE_IT_OUT, lines } from "./advice-text.ts";
import type { Applier } from "./applier.ts";

/** `kubernetes_labels`, `kubernetes_env` and the like apply a few fields under the same name as whole manifests. */
export const terraform: Applier = {
  deployer: "terraform",
  title: "Terraform",
  managers: ["Terraform"],
  forces: false,
  howToForce: "field_manager { force_conflicts = true }",
  declares: "part",
  releaseOf: ({ metadata: { namespace } }) => ({ deployer: "terraform", name: namespace ?? "cluster" }),
  advise: () => lines(LEAVE_IT_OUT, "# For a kubernetes_manifest, you can instead list it in computed_fields."),
};
