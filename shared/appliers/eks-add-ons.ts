import { lines } from "./advice-text.ts";
import type { Applier } from "./applier.ts";

/** EKS applies only the fields that it manages, and tells users to edit the others. */
export const eksAddOns: Applier = {
  deployer: "eks",
  title: "EKS",
  managers: ["eks"],
  forces: false,
  howToForce: "aws eks update-addon --resolve-conflicts OVERWRITE",
  declares: "part",
  releaseOf: () => ({ deployer: "eks", name: "add-ons" }),
  advise: () =>
    lines("# Set the value in the add-on's configuration, and update it with --resolve-conflicts PRESERVE."),
};
