// What a user who knows the history would type.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { KubeObject } from "../../shared/fields/object.ts";
import { APPLIER } from "../actors.ts";
import { RELEASE } from "../differential/deployers.ts";
import { isHelm, type Repair } from "./history.ts";
import type { Twin } from "./twin.ts";

export async function argumentsFor(twin: Twin, { manifests, upgradeTo }: Repair): Promise<string[]> {
  const { namespace, access } = twin.actors;
  const save = (name: string, objects: KubeObject[]): string => {
    const file = join(access.folder, `${namespace}-${name}.yaml`);
    writeFileSync(file, objects.map((object) => JSON.stringify(object)).join("\n---\n"));
    return file;
  };
  const args = [`--namespace=${namespace}`];
  if (twin.deployer === "applier") args.push(`--applier=${APPLIER}`);
  if (manifests) {
    const lastSuccess = twin.attempts.findLastIndex(({ error }) => !error);
    const earlier = twin.attempts.slice(0, Math.max(0, lastSuccess));
    args.push(`--filename=${save("running", twin.runningObjects())}`);
    args.push(...earlier.map(({ version }, index) => `--previous=${save(`v${index}`, twin.objectsOf(version))}`));
  }
  if (upgradeTo) {
    args.push(`--upgrade-to=${save("coming", twin.objectsOf(upgradeTo.version))}`);
    if (isHelm(upgradeTo.by)) args.push(`--helm-release=${namespace}/${RELEASE}`);
    if (upgradeTo.by === "helm3") args.push("--no-server-side");
    if (upgradeTo.by === "helm4-server-side") args.push("--server-side");
  }
  // A namespace's scope leaves out the module's Namespace, and -A would reach the other twins.
  if (twin.kinds.includes("Namespace") && !manifests && !upgradeTo) {
    args.push(...(await twin.liveObjects()).map(({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`));
  }
  return args;
}
