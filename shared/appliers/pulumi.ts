import { LEAVE_IT_OUT, lines } from "./advice-text.ts";
import type { Applier } from "./applier.ts";

/** Its Patch resources apply a few fields, and cannot be told from whole ones. */
export const pulumi: Applier = {
  deployer: "pulumi",
  title: "Pulumi",
  managers: ["pulumi-kubernetes", "pulumi-kubernetes-*"],
  forces: false,
  howToForce: 'the annotation pulumi.com/patchForce: "true"',
  declares: "part",
  releaseOf: ({ metadata: { namespace } }) => ({ deployer: "pulumi", name: namespace ?? "cluster" }),
  advise: () => lines(LEAVE_IT_OUT, "# Or list it in the resource's ignoreChanges."),
};
