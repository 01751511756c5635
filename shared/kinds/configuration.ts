import { fields, type Path } from "../fields/path.ts";
import type { Kind } from "./kind.ts";
import { allOf, keepMarks, preciousKeys } from "./precious.ts";
import { WORKLOADS } from "./workloads.ts";

const isData = ([top]: Path): boolean => top === "f:data" || top === "f:binaryData";

/** A Deployment keeps old ReplicaSets with no pods, which need nothing. The pods of any other are listed themselves. */
const CONSUMERS = WORKLOADS.filter(({ kind }) => kind !== "ReplicaSet" && kind !== "ReplicationController");

const common: Omit<Kind, "kind"> = {
  group: "",
  referrersOf: (path) => (isData(path) ? CONSUMERS : []),
  isIrreversible: ({ path, after }) => path[0] === "f:immutable" && after === true,
};

export const configMap: Kind = {
  ...common,
  kind: "ConfigMap",
  usageOf: () => ({ configmaps: 1 }),
  plainFieldAt: (path) => (isData(path) && path.length === 2 ? path : undefined),
};

export const secret: Kind = {
  ...common,
  kind: "Secret",
  usageOf: () => ({ secrets: 1 }),
  precious: allOf(preciousKeys("a Secret's value, which may be the only copy", fields("data"), ["*"]), keepMarks),
};
