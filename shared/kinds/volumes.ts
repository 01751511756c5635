// Which volumes are mere configuration, and which hold data.

import { dig, isJsonObject, type Json, listAt } from "../basics/json.ts";
import type { KubeObject } from "../fields/object.ts";
import { field, fields, keyStep, nameOf, type Path, valueAt } from "../fields/path.ts";
import type { Precious } from "./kind.ts";

/** Filled from other objects, so nothing is lost with them. */
const PLAIN_SOURCES = ["secret", "configMap", "projected", "downwardAPI"];
/** What is in these ends with the pod anyway. Any other source, known or not, is taken to hold data. */
const SHORT_LIVED_SOURCES = ["emptyDir", "ephemeral", "image", "gitRepo"];

const sourcesOf = (volume: Json | undefined): string[] => Object.keys(volume ?? {}).filter((key) => key !== "name");

/** Whether the volume of this name, in the pod's `spec`, is one of the few that ownership alone may remove. */
export function isPlainVolume(spec: Json | undefined, name: Json | undefined): boolean {
  const sources = sourcesOf(listAt(spec, "volumes").find((volume) => dig(volume, "name") === name));
  return sources.length > 0 && sources.every((source) => PLAIN_SOURCES.includes(source));
}

const holdsData = (volume: Json): boolean =>
  sourcesOf(volume).some((source) => !PLAIN_SOURCES.includes(source) && !SHORT_LIVED_SOURCES.includes(source));

/** The volumes that hold data in the pod's spec at `spec`, and the mounts of those and of the claim templates. */
export function dataVolumesIn(object: KubeObject, spec: Path): Precious[] {
  const itemsAt = (list: Path, key: string): { path: Path; item: Json }[] =>
    listAt(valueAt(object, list)).map((item) => ({ path: [...list, keyStep(item, [key])], item }));
  const volumes = itemsAt([...spec, field("volumes")], "name").filter(({ item }) => holdsData(item));
  const names = [
    ...volumes.map(({ item }) => dig(item, "name")),
    ...listAt(object, "spec", "volumeClaimTemplates").map((claim) => dig(claim, "metadata", "name")),
  ];
  if (names.length === 0) return [];
  const containers = ["initContainers", "containers"].flatMap((list) => itemsAt([...spec, field(list)], "name"));
  // An operator's resource may have its mounts beside its volumes.
  const mounts = [spec, ...containers.map(({ path }) => path)]
    .flatMap((holder) => [
      ...itemsAt([...holder, field("volumeMounts")], "mountPath"),
      ...itemsAt([...holder, field("volumeDevices")], "devicePath"),
    ])
    .filter(({ item }) => names.includes(dig(item, "name")));
  return [
    ...volumes.map(({ path, item }) => ({ path, what: `the volume ${dig(item, "name")}, which holds data` })),
    ...mounts.map(({ path, item }) => ({ path, what: `the mount of ${dig(item, "name")}, which holds data` })),
  ];
}

/** How operators name the part of a resource from which they make claims. */
const STORAGE = /(volumeClaimTemplates?|persistentVolumeClaim|persistence|storage)$/i;

/** For a kind that we do not know: wherever it has `volumes`, they are taken for a pod's. */
export function dataVolumesAnywhere(object: KubeObject, at: Path = fields("spec")): Precious[] {
  const value = valueAt(object, at);
  if (typeof value === "object" && STORAGE.test(nameOf(at.at(-1))))
    return [{ path: at, what: "the settings of its storage, which holds data" }];
  if (!isJsonObject(value)) return [];
  const beneath = Object.keys(value).flatMap((name) => dataVolumesAnywhere(object, [...at, field(name)]));
  return value.volumes || value.containers ? [...dataVolumesIn(object, at), ...beneath] : beneath;
}
