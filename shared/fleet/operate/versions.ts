// Which clusters run which version of each module.
import { distinct, groupBy } from "../../basics/collections.ts";
import { versionsIn } from "../model/check.ts";
import { moduleNameOf, NO_MODULE } from "../model/names.ts";
import type { Fleet } from "../ports.ts";

/** No published version fits the cluster's objects. No real version has parentheses. */
const UNKNOWN_VERSION = "(unknown)";

export interface Running {
  cluster: string;
  module: string;
  version: string;
  /** The version is one that was published, and not one that a deployer's record names. */
  isPublished: boolean;
}

export interface ModuleVersions {
  name: string;
  /** The newest first. */
  versions: { version: string; clusters: string[] }[];
}

export interface Census {
  running: Running[];
  /** The clusters whose first sweep has not ended, so that their releases are not known. */
  unswept: string[];
}

export async function takeCensus({ store }: Fleet): Promise<Census> {
  const [checks, inventories] = await Promise.all([store.listChecks().all(), store.listInventories().all()]);
  const published = checks.flatMap((check): Running[] => {
    const { cluster, module, setback } = check;
    const version = versionsIn(check)?.running;
    if (version === undefined) return [];
    return [{ cluster, module, version: setback?.kind === "misfit" ? UNKNOWN_VERSION : version, isPublished: true }];
  });
  // A release whose first install has not ended runs no version.
  const discovered = inventories.flatMap(({ cluster, releases }) =>
    releases.flatMap(({ version, ...release }): Running[] =>
      version === undefined ? [] : [{ cluster, module: moduleNameOf(release), version, isPublished: false }],
    ),
  );
  // Where both tell of a module, the published version has the name that people use for it.
  const best = (told: Running[]): Running[] => {
    const [known] = told.filter(({ isPublished, version }) => isPublished && version !== UNKNOWN_VERSION);
    const recorded = told.filter(({ isPublished }) => !isPublished);
    return known ? [known] : recorded.length > 0 ? recorded : told;
  };
  const byPlace = groupBy([...published, ...discovered], ({ cluster, module }) => `${cluster} ${module}`);
  return {
    running: [...byPlace.values()].flatMap(best),
    unswept: checks.flatMap(({ cluster, module, checkedAt }) => (module === NO_MODULE && !checkedAt ? cluster : [])),
  };
}

export function byVersion(running: Running[]): ModuleVersions[] {
  const inOrder = new Intl.Collator("en", { numeric: true }).compare;
  return [...groupBy(running, ({ module }) => module)]
    .map(([name, places]) => ({
      name,
      versions: [...groupBy(places, ({ version }) => version)]
        .map(([version, alike]) => ({ version, clusters: distinct(alike.map(({ cluster }) => cluster)).sort(inOrder) }))
        .sort((a, b) => inOrder(b.version, a.version)),
    }))
    .sort((a, b) => inOrder(a.name, b.name));
}
