// What a command adds to a history: its flags, the chart's values, and objects that compete for a port or a quota.
import type { JsonObject } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { DeployerName } from "./deployers.ts";
import { Dice } from "./dice.ts";
import type { History, Step } from "./history.ts";

const ANY_HELM = [["--take-ownership"], ["--no-hooks"], ["--disable-openapi-validation"], ["--history-max", "2"]];
const HELM_4 = [...ANY_HELM, ["--force-conflicts"], ["--force-replace"], ["--server-side=false", "--force-replace"]];
const ANY_KUBECTL = [
  ["--validate=false"],
  ["--field-manager=pipeline"],
  ["--prune", "--all", "--prune-allowlist=core/v1/ConfigMap"],
];

const FLAGS: Record<DeployerName, string[][]> = {
  helm3: [...ANY_HELM, ["--force"], ["--force"]],
  helm4: [...HELM_4, ["--server-side", "false"]],
  "helm4-server-side": [...HELM_4, ["--force-conflicts"]],
  kubectl: ANY_KUBECTL,
  "kubectl-server-side": [...ANY_KUBECTL, ["--force-conflicts"], ["--force-conflicts"]],
};

const SETTINGS = [
  [],
  [],
  ["--set", "level=debug"],
  ["--set-string=level=7,key=other"],
  ["--set-json", 'limits={"size":3}'],
  ["--set-literal", "key=not, a key"],
];
const REUSE = [[], [], ["--reuse-values"], ["--reset-values"], ["--reset-then-reuse-values"]];

/** The server hands out these ports last, so one that is asked for by number is free. */
const STATIC_PORTS = { first: 30_000, count: 80 };

const core = (kind: string, name: string, rest: JsonObject = {}): KubeObject => ({
  apiVersion: "v1",
  kind,
  metadata: { name },
  ...rest,
});

export function withExtras(base: History): History {
  const dice = new Dice(-1 - base.seed);
  let history = dice.chance(0.4) ? { ...base, flags: dice.pick(FLAGS[base.deployer]) } : base;
  if (base.deployer.startsWith("helm") && dice.chance(0.35)) history = withValues(history, dice);
  if (dice.chance(0.12)) history = withRivalPorts(history, dice);
  return dice.chance(0.08) ? withQuota(history, dice) : history;
}

function changingDeploys(past: Step[], change: (step: Extract<Step, { action: "deploy" }>) => Step): Step[] {
  return past.map((step) => (step.action === "deploy" ? change(step) : step));
}

/** The new chart has other defaults, and may need one that the old chart lacks. */
function withValues(history: History, dice: Dice): History {
  const immutable = dice.chance(0.25);
  const tuning = (more: JsonObject): KubeObject =>
    core("ConfigMap", "tuning", { immutable, data: { "{{ .Values.key }}": "{{ .Values.level }}", ...more } });
  const flags = dice.pick([[], ["--set=level=own"]]);
  const defaults = { key: "level", level: "info" };
  return {
    ...history,
    past: changingDeploys(history.past, (step) => ({
      ...step,
      flags,
      defaults,
      objects: [...step.objects, tuning({})],
    })),
    coming: [...history.coming, tuning(dice.chance(0.3) ? { size: "{{ .Values.limits.size }}" } : {})],
    defaults: { ...defaults, level: dice.pick(["info", "warn"]), limits: { size: 1 } },
    flags: [...history.flags, ...dice.pick(SETTINGS), ...dice.pick(REUSE)],
  };
}

/** Two Services, of which none, one or both have the port, before and after. */
function withRivalPorts(history: History, dice: Dice): History {
  const nodePort = STATIC_PORTS.first + (history.seed % STATIC_PORTS.count);
  const services = (...holders: string[]): KubeObject[] =>
    ["left", "right"].map((name) => {
      const spec = holders.includes(name)
        ? { type: "NodePort", ports: [{ port: 80, nodePort }] }
        : { ports: [{ port: 80 }] };
      return core("Service", name, { spec });
    });
  const before = dice.pick([[], services("left"), services("right")]);
  const after = dice.pick([
    services("left"),
    services("right"),
    services("left", "right"),
    services("left").slice(0, 1),
  ]);
  return {
    ...history,
    past: changingDeploys(history.past, (step) => ({ ...step, objects: [...step.objects, ...before] })),
    coming: [...history.coming, ...after],
  };
}

function withQuota(history: History, dice: Dice): History {
  const object = core("ResourceQuota", "room", { spec: { hard: { "count/serviceaccounts": dice.pick(["1", "2"]) } } });
  const accounts = ["reader", "writer"].map((name) => core("ServiceAccount", name));
  return { ...history, past: [...history.past, { action: "limit", object }], coming: [...history.coming, ...accounts] };
}
