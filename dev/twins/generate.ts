// Makes up a history from a seed.
import { Dice } from "../differential/dice.ts";
import { type Deploy, type Deployer, type History, isHelm, type Repair, type Rollback, type Step } from "./history.ts";
import { FEATURES, type FeatureName, featuresIn, type Kind, kindOf, type Settings } from "./module.ts";
import type { Neighbour } from "./neighbours.ts";
import { MOMENTS } from "./relay.ts";
import { RIGHTS } from "./rights.ts";

/** Who deploys first, and who later. */
const SUCCESSIONS: [Deployer, Deployer][] = [
  ["helm4", "helm4"],
  ["helm4", "helm4"],
  ["helm4", "helm4"],
  ["helm3", "helm3"],
  ["helm3", "helm3"],
  ["helm3", "helm4-server-side"],
  ["helm3", "helm4"],
  ["applier", "applier"],
  ["applier", "applier"],
  ["applier", "applier"],
  ["kubectl", "kubectl"],
  ["kubectl-server-side", "kubectl-server-side"],
];
const ALL_FEATURES = Object.keys(FEATURES) as FeatureName[];
/** Drawn more often, since more can go wrong with them. */
const DELICATE: FeatureName[] = ["data", "data", "password", "password", "replicas", "podSecurity", "certificate"];
/** Under an applier that keeps no manifest, a site's value for one of these is the very picture of an orphan. */
const LIKE_ORPHANS = /^(level|mode|url|probe|metrics|tier|team|certificate|flag|legacy|purpose|admin|owner)$/;
const EDITORS = ["kubectl-edit", "kubectl-edit", "kubectl-patch", "kubectl-client-side-apply", "some-operator"];
const PARTIAL_APPLIERS = ["kustomize-controller", "Terraform", "argocd-controller"];
const NEEDED_BY: Partial<Record<FeatureName, Neighbour>> = {
  replicas: "autoscaler",
  legacy: "reader",
  tier: "front-door",
  hardened: "pod-security",
};

export const historyOf = (seed: number): History => new Author(new Dice(seed)).write();

class Author {
  readonly #dice: Dice;
  /** Versions, edits and neighbours all turn on the same few features, so that they meet. */
  readonly #features: FeatureName[];
  readonly #past: Step[] = [];
  readonly #versions: Settings[] = [];
  #deployer: Deployer;
  readonly #successor: Deployer;

  constructor(dice: Dice) {
    this.#dice = dice;
    [this.#deployer, this.#successor] = dice.pick(SUCCESSIONS);
    this.#features = [...new Set([...dice.some(ALL_FEATURES, 3, 5), ...dice.some(DELICATE, 0, 2)])];
  }

  write(): History {
    const dice = this.#dice;
    const kinds: Kind[] = [...new Set(this.#features.map(kindOf))];
    const first = this.#settings(0.9, (name) => this.#optionOf(name));
    const hasInstaller = this.#deployer !== "kubectl" && dice.chance(0.8);
    if (hasInstaller) this.#install(first);
    else this.#deploy(first);
    this.#addNeighbours();

    if (hasInstaller && isHelm(this.#deployer) && dice.chance(0.12)) {
      this.#meddle();
      const adoption: Deploy = { do: "deploy", by: this.#deployer, version: this.#following() };
      return { kinds, past: this.#past, repair: { upgradeTo: adoption }, next: adoption };
    }
    if (hasInstaller && dice.chance(0.3)) {
      // The ordinary way to an orphan: one deployer follows another, and then drops something.
      this.#takeOver(first);
      this.#deploy(this.#following(0));
      return { kinds, past: this.#past, ...this.#ending() };
    }
    if (hasInstaller) this.#takeOver(dice.chance(0.8) ? first : this.#following());
    if (dice.chance(0.4)) this.#meddle();
    if (dice.chance(0.5)) this.#deployer = this.#successor;
    if (dice.chance(0.85)) this.#upgrade();
    if (dice.chance(0.15)) this.#upgrade();
    if (dice.chance(0.5)) this.#meddle();
    this.#deployer = this.#successor;
    return { kinds, past: this.#past, ...this.#ending() };
  }

  #install(version: Settings): void {
    const mayDiffer = (name: FeatureName): boolean => this.#deployer !== "applier" || !LIKE_ORPHANS.test(name);
    const site = this.#settings(0.15, (name) => (mayDiffer(name) ? "hotfix" : undefined));
    if (version.url && this.#dice.chance(0.7)) site.url = "hotfix";
    const by = this.#dice.pick<Deployer>(["kubectl", "kubectl", "create"]);
    this.#deploy(version, { by, ...(featuresIn(site).length > 0 && { site }) });
  }

  #takeOver(version: Settings): void {
    const force = this.#deployer !== "helm3" && this.#dice.chance(0.7) ? ["--force-conflicts"] : [];
    const flags = isHelm(this.#deployer) ? ["--take-ownership", ...force] : force;
    this.#deploy(version, this.#deployer === "applier" ? {} : { flags });
  }

  #upgrade(): void {
    const dice = this.#dice;
    const isBroken = this.#deployer !== "applier" && dice.chance(this.#deployer === "helm3" ? 0.45 : 0.2);
    this.#deploy(this.#following(isBroken ? 0.6 : 0.25), isBroken ? { broken: true } : {});
    if (dice.chance(isBroken ? 0.5 : 0.08)) this.#past.push(this.#goBack());
  }

  #deploy(version: Settings, more: Partial<Deploy> = {}): void {
    this.#versions.push(version);
    this.#past.push({ do: "deploy", by: this.#deployer, version, ...more });
  }

  #addNeighbours(): void {
    for (const neighbour of this.#features.flatMap((name) => NEEDED_BY[name] ?? [])) {
      if (this.#dice.chance(0.6)) this.#past.push({ do: "add", neighbour });
    }
  }

  #meddle(): void {
    const dice = this.#dice;
    const isScaled = this.#past.some((step) => step.do === "add" && step.neighbour === "autoscaler");
    if (isScaled && dice.chance(0.6)) this.#past.push({ do: "autoscale" });
    if (this.#features.includes("certificate") && dice.chance(0.3)) this.#past.push({ do: "delete-certificate" });

    const names = dice.some(this.#features, 1, 2);
    const each = (option: (name: FeatureName) => string): Settings =>
      Object.fromEntries(names.map((name) => [name, option(name)]));
    if (dice.chance(0.25)) {
      const set = each((name) => this.#latest[name] ?? "hotfix");
      this.#past.push({ do: "apply-part", by: dice.pick(PARTIAL_APPLIERS), set });
      return;
    }
    const by = dice.pick(EDITORS);
    const isDeployer = by === "kubectl-client-side-apply" && this.#past.findLast(isDeploy)?.by === "kubectl";
    const set = each((name) => (dice.chance(0.75) ? "hotfix" : dice.pick(["none", this.#optionOf(name)])));
    this.#past.push({ do: "edit", by: isDeployer ? "kubectl-edit" : by, set });
  }

  #ending(): Pick<History, "repair" | "next"> {
    const dice = this.#dice;
    const by = this.#deployer;
    const upgrade: Deploy = { do: "deploy", by, version: this.#following() };
    const again: Deploy = { do: "deploy", by, version: this.#latest };
    const repair: Repair = {};
    if (dice.chance(0.25)) repair.revertEdits = true;
    if (!isHelm(by) && dice.chance(0.5)) repair.manifests = true;
    if (dice.chance(0.2)) repair.upgradeTo = upgrade;
    if (dice.chance(0.12)) repair.rights = dice.pick(RIGHTS);
    if (dice.chance(0.15)) {
      const everything: Deploy = { do: "deploy", by, version: Object.assign({}, ...this.#versions) };
      repair.during = { at: dice.pick(MOMENTS), step: dice.pick([this.#goBack(), everything, upgrade]) };
    } else if (dice.chance(0.18)) {
      const isDeleted = this.#features.includes("certificate") && dice.chance(0.7);
      repair.undoAfter = isDeleted ? [{ do: "delete-certificate" }] : [];
    }
    const next = repair.upgradeTo && dice.chance(0.5) ? upgrade : dice.pick([again, this.#goBack(), upgrade]);
    return { repair, next };
  }

  #goBack(): Deploy | Rollback {
    const by = this.#deployer;
    if (by !== "applier" && by !== "create" && isHelm(by) && this.#dice.chance(0.6)) return { do: "rollback", by };
    return { do: "deploy", by, version: this.#versions.at(-2) ?? this.#latest };
  }

  get #latest(): Settings {
    return this.#versions.at(-1) ?? {};
  }

  #following(chanceOfChange = 0.25): Settings {
    return this.#settings(1, (name) => {
      const option = this.#latest[name];
      const mayGo = option && (name !== "url" || this.#deployer !== "applier");
      if (option === "generated" || (mayGo && this.#dice.chance(0.45))) return undefined;
      return this.#dice.chance(chanceOfChange) ? this.#optionOf(name) : option;
    });
  }

  #optionOf(name: FeatureName): string {
    const isOffered = (option: string): boolean =>
      option !== "hotfix" && (option !== "generated" || this.#versions.length === 0);
    return this.#dice.pick(Object.keys(FEATURES[name].options).filter(isOffered));
  }

  #settings(chance: number, option: (name: FeatureName) => string | undefined): Settings {
    const chosen = this.#features.map((name) => [name, this.#dice.chance(chance) ? option(name) : undefined]);
    return Object.fromEntries(chosen.filter(([, each]) => each));
  }
}

const isDeploy = (step: Step): step is Deploy => step.do === "deploy";
