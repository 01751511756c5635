import { dig, isJsonObject, listAt } from "../basics/json.ts";
import { field, fields, keyStep, valueAt } from "../fields/path.ts";
import { selectionsOf } from "./dependencies.ts";
import type { Kind } from "./kind.ts";
import { ROUTES } from "./routes.ts";

const TYPE = fields("spec", "type");

export const service: Kind = {
  group: "",
  kind: "Service",
  protected: [".spec.clusterIP", ".spec.clusterIPs", ".spec.ipFamilies"],
  allocated: [".spec.ports[*].nodePort", ".spec.healthCheckNodePort"],
  essentials: [
    [fields("spec", "selector"), fields("spec", "externalName")],
    [fields("spec", "ports"), fields("spec", "externalName")],
  ],
  allocationsOf(object) {
    const ports = listAt(object, "spec", "ports").map((port) => [
      ...fields("spec", "ports"),
      keyStep(port, dig(port, "protocol") ? ["port", "protocol"] : ["port"]),
      field("nodePort"),
    ]);
    return [
      ...[...ports, fields("spec", "healthCheckNodePort")].map((path) => ({ path, noun: "node port" })),
      { path: fields("spec", "clusterIP"), noun: "address" },
    ].flatMap(({ path, noun }) => {
      const value = valueAt(object, path);
      return value && value !== "None" ? [{ path, what: `${noun} ${value}` }] : [];
    });
  },
  usageOf(object) {
    const type = valueAt(object, TYPE);
    const hasNodePorts =
      type === "NodePort" ||
      (type === "LoadBalancer" && dig(object, "spec", "allocateLoadBalancerNodePorts") !== false);
    return {
      services: 1,
      "services.loadbalancers": Number(type === "LoadBalancer"),
      "services.nodeports": hasNodePorts ? listAt(object, "spec", "ports").length : 0,
    };
  },
  plainFieldAt: (path) => (path[1] === "f:ports" && path.length >= 3 ? path.slice(0, 3) : undefined),
  referrersOf: (path) => (path[1] === "f:ports" ? ROUTES : []),

  dependencies(object) {
    const matchLabels = dig(object, "spec", "selector");
    const ports = listAt(object, "spec", "ports").map((port) => dig(port, "targetPort"));
    return isJsonObject(matchLabels) ? selectionsOf({ matchLabels }, ports) : [];
  },

  belongsTogether({ path, before, after }, transition) {
    if (after !== undefined) return undefined;
    const nodePort = path.at(-1) === "f:nodePort" ? before : dig(before, "nodePort");
    if (nodePort) return `Node port ${nodePort} goes with it. Clients outside the cluster may still use that.`;
    // Each cloud has its own words for a load balancer's settings, so any label or annotation may be one.
    const mayBeSetting = path[0] === "f:metadata" || path[1]?.startsWith("f:loadBalancer");
    const isLeftOver =
      valueAt(transition.after, TYPE) === "LoadBalancer" && transition.wantedAt(TYPE) !== "LoadBalancer";
    return isLeftOver && mayBeSetting
      ? "For as long as this is a load balancer, it may be open to everyone without this setting. Change the Service's type first."
      : undefined;
  },
};
