// What the user's own `argocd` can tell. Nothing here refreshes or syncs an Application.

import { randomBytes } from "node:crypto";
import { APPLICATIONS, isForThisCluster, qualifiedName } from "../../../shared/appliers/argocd/application.ts";
import { isArgoHook } from "../../../shared/appliers/argocd/hooks.ts";
import { PROJECTS } from "../../../shared/appliers/argocd/project.ts";
import { type Json, listAt, parseJson, parseJsonOrNothing, textAt } from "../../../shared/basics/json.ts";
import { lacksRights } from "../../../shared/engine/refusal.ts";
import { type KubeObject, refOf } from "../../../shared/fields/object.ts";
import { objectsOf } from "../../../shared/formats/objects.ts";
import { parseYamlDocuments } from "../../../shared/formats/yaml.ts";
import { runTool, ToolError } from "../../input/run-tool.ts";
import { flagsOf } from "../../terminal/shell.ts";
import type { LiveObjects } from "../live-objects.ts";

/** Argo CD's server has answered, and would give a sync the same answer. */
export class ArgoCdRefusal extends Error {}

const ANSWERED = /^rpc error: code = (Unknown|PermissionDenied|NotFound|InvalidArgument|FailedPrecondition) desc = /;
const OBJECTS_TO_COMPARE = 5;

export class ArgoCdLogin {
  readonly #program: string;
  readonly #flags: string[];

  /** `flags` say which server, and as whom. */
  constructor(program = "argocd", flags: string[] = []) {
    this.#program = program;
    this.#flags = flags;
  }

  async application(name: string): Promise<KubeObject> {
    return typed(APPLICATIONS.kind, parseJson(await this.#run(["app", "get", "--output=json"], name)));
  }

  async applications(filters: string[] = []): Promise<KubeObject[]> {
    const list = parseJson(await this.#run(["app", "list", "--output=json", ...filters]));
    return listAt(list).map((each) => typed(APPLICATIONS.kind, each));
  }

  /** Nothing if this login may not read it. */
  async projectOf(application: KubeObject): Promise<KubeObject | undefined> {
    try {
      const name = textAt(application, "spec", "project") || "default";
      return typed(PROJECTS.kind, parseJson(await this.#run(["proj", "get", "--output=json"], name)));
    } catch (error) {
      if (error instanceof ArgoCdRefusal) return undefined;
      throw error;
    }
  }

  /** Argo CD names a hook that has only a `generateName`. Any other such object is left out. */
  async manifests(application: KubeObject, flags: string[]): Promise<{ upgradeTo: KubeObject[]; leftOut: string[] }> {
    const source = `what Argo CD has rendered for ${qualifiedName(application)}`;
    const documents = parseYamlDocuments(
      await this.#run(["app", "manifests", ...flags], qualifiedName(application)),
      source,
    );
    for (const { value } of documents) {
      const object = value as KubeObject;
      const prefix = textAt(value, "metadata", "generateName");
      if (prefix && isArgoHook(object)) object.metadata.name ||= `${prefix}${randomBytes(4).toString("hex")}`;
    }
    const leftOut: string[] = [];
    const onNameless = (place: string, kind: string): number =>
      leftOut.push(`${place}: the ${kind} has no name, so it cannot be tried`);
    const placed = objectsOf(
      documents.filter(({ value }) => value !== null),
      source,
      onNameless,
    );
    return { upgradeTo: placed.map(({ object }) => object), leftOut };
  }

  /**
   * Whether it deploys to the cluster of `api`, which names cannot show: two clusters often have the same ones.
   * Nothing if it has no object yet.
   */
  async deploysTo(application: KubeObject, live: LiveObjects): Promise<boolean | undefined> {
    if (isForThisCluster(application) && !(await isKeptElsewhere(application, live))) return true;
    const { upgradeTo: theirs } = await this.manifests(application, ["--source=live"]);
    const sample = theirs.filter(({ metadata }) => metadata.uid).slice(0, OBJECTS_TO_COMPARE);
    const ours = await Promise.all(sample.map((each) => live.get(refOf(each))));
    return sample.length === 0
      ? undefined
      : sample.some(({ metadata }, index) => metadata.uid === ours[index]?.metadata.uid);
  }

  async #run(args: string[], name?: string): Promise<string> {
    const words = [...args, ...this.#flags, "--logformat=json", ...(name ? ["--", name] : [])];
    try {
      return String(
        await runTool({ tool: this.#program, args: words, source: "the Application", wordsIn: fatalMessage }),
      );
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      if (ANSWERED.test(error.said)) throw new ArgoCdRefusal(error.said.replace(/rpc error: code = \w+ desc = /g, ""));
      throw new Error(`argocd ${args.slice(0, 2).join(" ")} fails: ${error.said}`);
    }
  }
}

export async function isKeptElsewhere(application: KubeObject, { get }: LiveObjects): Promise<boolean> {
  const here = await get(refOf(application)).catch((error: unknown) =>
    lacksRights(error) ? undefined : Promise.reject(error),
  );
  return here?.metadata.uid !== application.metadata.uid;
}

/** Its API leaves the type out. */
const typed = (kind: string, object: Json): KubeObject => ({
  ...(object as KubeObject),
  apiVersion: "argoproj.io/v1alpha1",
  kind,
});

/** An error quotes the command that rendered, with the Application's parameters in it. */
function fatalMessage(printed: string): string {
  const message = textAt(parseJsonOrNothing(printed.trim().split("\n").at(-1)), "msg") ?? printed;
  return message.replace(/`(helm|kustomize) [^`]*`/g, "$1");
}

/** `revisions` has one for each of the Application's sources. */
export function revisionFlags(application: KubeObject, revisions: string[]): string[] {
  if (listAt(application, "spec", "sources").length === 0) return flagsOf({ revision: revisions });
  return flagsOf({ revisions, "source-positions": revisions.map((_, index) => String(index + 1)) });
}
