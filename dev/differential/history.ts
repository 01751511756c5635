// Makes up the past of a release, and its coming version.
import type { JsonObject } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { DeployerName } from "./deployers.ts";
import { Dice } from "./dice.ts";
import { type Option, type Template, withOptions } from "./settings.ts";
import { TEMPLATES } from "./templates.ts";

export type Step =
  | { action: "deploy"; deployer: DeployerName; objects: KubeObject[]; flags?: string[]; defaults?: JsonObject }
  | { action: "edit"; object: KubeObject; option: Option; manager: string }
  | { action: "apply" | "create"; object: KubeObject; manager: string }
  | { action: "scale" | "delete" | "limit"; object: KubeObject };

export interface History {
  seed: number;
  /** The first is the install. The server may refuse any later one, and the history goes on. */
  past: Step[];
  deployer: DeployerName;
  coming: KubeObject[];
  /** Of the upgrade. */
  flags: string[];
  /** The values of the coming chart. */
  defaults?: JsonObject;
}

/** Who installs, and who upgrades. */
const SUCCESSIONS: [DeployerName, DeployerName][] = [
  ["helm3", "helm3"],
  ["helm3", "helm4"],
  ["helm3", "helm4-server-side"],
  ["helm3", "helm4-server-side"],
  ["helm4", "helm4"],
  ["helm4", "helm4"],
  ["kubectl", "kubectl"],
  ["kubectl-server-side", "kubectl-server-side"],
];
const EDITORS = ["kubectl-edit", "kubectl-edit", "kubectl-patch", "kubectl-client-side-apply", "some-operator"];
const HOOK_POLICIES = [undefined, "before-hook-creation", "hook-succeeded", "hook-failed"];

interface Part {
  template: Template;
  options: Option[];
}

const objectOf = ({ template, options }: Part): KubeObject => withOptions(template.base, options);

export function historyOf(seed: number): History {
  const dice = new Dice(seed);
  const [installer, deployer] = SUCCESSIONS[seed % SUCCESSIONS.length] as [DeployerName, DeployerName];
  const draw = (template: Template): Part => ({ template, options: template.settings.map((each) => dice.pick(each)) });
  const [spare, ...first] = dice.some(TEMPLATES, 3, 4).map(draw) as [Part, Part, ...Part[]];
  // Edits and new versions favour the same few settings, so that they meet.
  const busy = new Map(first.map(({ template }) => [template, dice.some(template.settings, 2, 3)]));
  const changed = ({ template, options }: Part): Part => ({
    template,
    options: template.settings.map((setting, index) =>
      busy.get(template)?.includes(setting) && dice.chance(0.5) ? dice.pick(setting) : (options[index] as Option),
    ),
  });
  const hookPolicy = dice.pick(HOOK_POLICIES);
  const hasHook = installer.startsWith("helm") && dice.chance(0.15);
  const chart = (parts: Part[], version: number): KubeObject[] => [
    ...parts.map(objectOf),
    ...(hasHook ? [hook(hookPolicy, version)] : []),
  ];

  const past: Step[] = [{ action: "deploy", deployer: installer, objects: chart(first, 1) }];
  const meddle = (): void => {
    for (const part of dice.some(first, 0, 2))
      past.push(meddling(dice, part, dice.pick(busy.get(part.template) ?? [])));
  };
  meddle();
  if (dice.chance(0.2)) {
    past.push({ action: "deploy", deployer: dice.pick([installer, deployer]), objects: chart(first.map(changed), 2) });
    meddle();
  }

  const next = first.slice(dice.chance(0.1) ? 1 : 0).map(changed);
  if (dice.chance(0.25)) {
    next.push(spare);
    if (dice.chance(0.3))
      past.push({ action: "create", object: objectOf(draw(spare.template)), manager: "kubectl-create" });
  }
  if (dice.chance(0.15)) {
    const { template, options } = dice.pick(next);
    options.push(dice.pick(template.mistakes));
  }
  return { seed, past, deployer, coming: chart(next, 3), flags: [] };
}

function meddling(dice: Dice, part: Part, setting: Option[]): Step {
  const [object, option] = [objectOf(part), dice.pick(setting)];
  if (dice.chance(0.05)) return { action: "delete", object };
  if (/Deployment|StatefulSet/.test(object.kind) && dice.chance(0.2)) return { action: "scale", object };
  if (dice.chance(0.2)) return { action: "apply", object: withOptions(object, [option]), manager: "platform" };
  return { action: "edit", object, option, manager: dice.pick(EDITORS) };
}

function hook(policy: string | undefined, version: number): KubeObject {
  const annotations = {
    "helm.sh/hook": "pre-install,pre-upgrade",
    ...(policy ? { "helm.sh/hook-delete-policy": policy } : {}),
  };
  const metadata = { name: "hook", annotations };
  return { apiVersion: "v1", kind: "ConfigMap", metadata, immutable: true, data: { version: String(version) } };
}
