// Which passes `scan` and `fix` make for the upgrades of a command, and over what.
import { helm } from "../../shared/appliers/helm/helm.ts";
import { groupBy } from "../../shared/basics/collections.ts";
import type { Target } from "../../shared/cluster/resources.ts";
import type { Scope } from "../../shared/engine/pass-request.ts";
import type { Upgrade } from "./programs/program.ts";

interface Passes {
  passes: { scope: Scope; upgrade: Upgrade }[];
  warnings: string[];
}

export function passesOver(scope: Scope, upgrades: Upgrade[]): Passes {
  const passes =
    scope.of === "objects"
      ? [...groupBy(scope.targets, (target) => upgradeOf(target, upgrades))].map(([upgrade, targets]) => ({
          scope: { ...scope, targets },
          upgrade,
        }))
      : upgrades.filter(({ isSkipped }) => !isSkipped).map((upgrade) => ({ scope: scopeOf(upgrade, scope), upgrade }));
  // With no coming version to go by, a repair would be a guess.
  const refusals = passes.map(({ upgrade }) => upgrade).filter(({ refused }) => refused);
  const hopeless = refusals.find(({ isStuck }) => !isStuck);
  if (hopeless) throw new Error(hopeless.refused);
  const stuck = refusals.map(({ refused }) => `the coming version was not looked at. ${refused}`);
  return {
    passes,
    warnings: [...stuck, ...passes.flatMap(({ upgrade }) => [...(upgrade.doubts ?? []), ...(upgrade.notes ?? [])])],
  };
}

function scopeOf({ isStuck, helmRelease }: Upgrade, whole: Scope): Scope {
  return isStuck && helmRelease ? { of: "release", release: { deployer: helm.deployer, ...helmRelease } } : whole;
}

function upgradeOf(target: Target, upgrades: Upgrade[]): Upgrade {
  if (upgrades.length === 1) return upgrades[0] as Upgrade;
  const isNear = (namespace: string | undefined): boolean => !target.namespace || target.namespace === namespace;
  const candidates = upgrades.flatMap((upgrade) =>
    (upgrade.upgradeTo ?? [])
      .filter(({ metadata }) => metadata.name === target.name && isNear(metadata.namespace ?? upgrade.defaultNamespace))
      .map(({ kind }) => ({ upgrade, isOfKind: kind.toLowerCase() === target.type.toLowerCase() })),
  );
  const isItsRecord = ({ helmRelease }: Upgrade): boolean =>
    isNear(helmRelease?.namespace) && target.name.includes(`.${helmRelease?.name}.v`);
  const found = (candidates.find(({ isOfKind }) => isOfKind) ?? candidates[0])?.upgrade ?? upgrades.find(isItsRecord);
  if (!found) throw new Error(`${target.type}/${target.name} is in none of the releases that the command upgrades`);
  return found;
}
