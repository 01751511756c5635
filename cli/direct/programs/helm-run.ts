// Runs the user's Helm, in the three ways that write nothing: a dry run, `template` and `show`.
import { resolve } from "node:path";
import { hookManifestsIn } from "../../../shared/appliers/helm/upgrade.ts";
import { remember } from "../../../shared/basics/collections.ts";
import { dig, type JsonObject, listAt, parseJsonOrNothing, textAt, textsIn } from "../../../shared/basics/json.ts";
import type { KubeObject } from "../../../shared/fields/object.ts";
import { LIMITS } from "../../../shared/formats/limits.ts";
import type { KubeClient } from "../../../shared/kube/client.ts";
import { readInput } from "../../input/read-input.ts";
import { runTool, ToolError } from "../../input/run-tool.ts";
import { rereadable } from "../../input/scratch.ts";
import { flagsOf } from "../../terminal/shell.ts";
import { type CommandLine, wordOf } from "./flags.ts";
import type { Destination, Upgrade } from "./program.ts";
import { objectsIn } from "./rendered.ts";

export const UNSERVED = /no matches for kind/;
/** What some versions of Helm say of a registry's chart, ahead of their output. */
const FETCHED = /^(Pulled|Digest): .*$/gm;

export interface Rendered extends Upgrade {
  isInstall: boolean;
}

export class HelmRun {
  readonly #command: CommandLine;
  readonly #folder: string | undefined;
  readonly #dryRuns = new Map<string, Promise<Rendered>>();
  #rendering: Promise<string[]> | undefined;

  constructor(command: CommandLine, folder?: string) {
    this.#command = command;
    this.#folder = folder;
  }

  dryRun(destination: Destination): Promise<Rendered> {
    const { kubeconfig, context, namespace } = destination;
    return remember(this.#dryRuns, JSON.stringify([kubeconfig, context, namespace]), () => this.#dryRun(destination));
  }

  async #dryRun(destination: Destination): Promise<Rendered> {
    const flags = [...(await this.#flagsFor(destination)), ...this.#command.wordsOf("reuse", "modelled", "noEffect")];
    const run = (...more: string[]): Promise<string> =>
      this.#run(["upgrade", "--dry-run=server", "--output=json", ...flags, ...more], this.#command.operands.slice(1));
    // Whose objects they are is for the engine to find, which knows the way out. Before 3.17, Helm has no such flag.
    const printed = await run("--take-ownership").catch((error: unknown) => {
      const isOld = error instanceof ToolError && error.said.includes("unknown flag: --take-ownership");
      return isOld ? run() : Promise.reject(error);
    });
    // What Helm fetches on the way, it tells of first.
    const release = parseJsonOrNothing(printed.slice(printed.lastIndexOf("\n{") + 1));
    if (dig(release, "version") === undefined) throw new Error(`${this.#command.program} printed no release`);
    const manifest = [textAt(release, "manifest"), ...hookManifestsIn(release as JsonObject)].join("\n---\n");
    return {
      ...(await objectsIn(manifest, "what Helm has rendered")),
      serverSide: textAt(release, "apply_method") === "ssa",
      isInstall: textAt(release, "info", "status") === "pending-install",
      installedFirst: [],
    };
  }

  /** The `crds/` of the chart and of all its subcharts, whether they are switched on or not. */
  async definitions(): Promise<KubeObject[]> {
    const printed = await this.#run(
      ["show", "crds", ...this.#command.wordsOf("chart")],
      this.#command.operands.slice(2),
    );
    return (await objectsIn(separated(printed.replace(FETCHED, "")), "the chart's crds/")).upgradeTo;
  }

  async firstInstall(destination: Destination, definitions: KubeObject[], api: KubeClient): Promise<Rendered> {
    const { upgradeTo, isHelm3, ...rest } = await this.template(destination, api, ["--include-crds"], definitions);
    const installedFirst = definitions.filter(({ kind, metadata }) => {
      const index = upgradeTo.findIndex((each) => each.kind === kind && each.metadata.name === metadata.name);
      return index >= 0 && upgradeTo.splice(index, 1);
    });
    const serverSide = !isHelm3 && this.#command.value("server-side") !== "false";
    return { ...rest, upgradeTo, installedFirst, serverSide, isInstall: true };
  }

  /** For where Helm cannot dry-run the upgrade. The chart sees the cluster as it will be with `definitions`. */
  async template(
    destination: Destination,
    api: KubeClient,
    more: string[],
    definitions: KubeObject[] = [],
  ): Promise<Upgrade & { upgradeTo: KubeObject[]; isHelm3: boolean }> {
    const [helmVersion, server, { resources }, flags] = await Promise.all([
      this.#run(["version", "--short"], []),
      api.send("GET", "/version"),
      api.catalogue(),
      this.#flagsFor(destination),
    ]);
    const isHelm3 = /^v?3\./.test(helmVersion);
    const kinds = [...resources, ...definitions.flatMap(kindsOf)];
    const served = new Set(kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]));
    const capabilities = flagsOf({ "kube-version": textAt(server, "gitVersion"), "api-versions": [...served] });
    const run = async (...how: string[]): ReturnType<typeof objectsIn> => {
      const args = ["template", ...flags, ...capabilities, ...more, ...how];
      const printed = await this.#run(args, this.#command.operands.slice(1));
      return objectsIn(printed.replace(FETCHED, ""), "what Helm has rendered");
    };
    // With the cluster at hand, Helm 4 also checks the objects, and knows only the kinds that are served already.
    const unchecked = isHelm3 ? [] : ["--take-ownership", "--disable-openapi-validation"];
    try {
      return { ...(await run("--dry-run=server", ...unchecked)), isHelm3 };
    } catch (error) {
      const mayLackKinds = error instanceof ToolError && (definitions.length > 0 || UNSERVED.test(error.said));
      if (isHelm3 || !mayLackKinds) throw error;
      const note = "The chart needs kinds that are not served yet, so Helm rendered it with lookup finding nothing.";
      return { ...(await run()), isHelm3, notes: [note] };
    }
  }

  /** A chart's own error message may hold any of them, without quotes. */
  async textsOfValueFiles(): Promise<string[]> {
    const { parseYamlDocuments } = await import("../../../shared/formats/yaml.ts");
    const lists = ((await this.#rendering) ?? []).flatMap((word) => /^--values=(.*)/s.exec(word)?.[1] ?? []);
    const texts = lists
      .flatMap((list) => list.split(","))
      .map(async (file) => {
        const text = String(await readInput(resolve(this.#folder ?? ".", file), LIMITS.manifestBytes));
        return parseYamlDocuments(text, file).flatMap(({ value }) => textsIn(value));
      });
    // One that is remote or malformed is Helm's to complain of.
    return (await Promise.all(texts.map((each) => each.catch(() => [])))).flat();
  }

  async #flagsFor({ kubeconfig, context, namespace }: Destination): Promise<string[]> {
    this.#rendering ??= Promise.all(
      this.#command.flags
        .filter(({ group }) => group === "rendering")
        .map(async (flag) => wordOf({ ...flag, value: await withoutPipes(flag.name, flag.value) })),
    );
    const aim = flagsOf({ kubeconfig, "kube-context": context, namespace });
    return [...this.#command.wordsOf("chart", "cluster"), ...(await this.#rendering), ...aim];
  }

  async #run(args: string[], operands: string[]): Promise<string> {
    const run = { tool: this.#command.program, source: "the chart", folder: this.#folder };
    return String(await runTool({ ...run, args: [...args, "--", ...operands] }));
  }
}

/** Helm 3 prints one file straight after another. A top-level key that comes again begins the next. */
function separated(text: string): string {
  const seen = new Set<string>();
  return text.replace(/^(?:---|\{|\w+(?=:))/gm, (start) => {
    const isNext = start === "{" || seen.has(start) || (seen.has("{") && start !== "---");
    if (isNext || start === "---") seen.clear();
    if (start !== "---") seen.add(start);
    return isNext ? `---\n${start}` : start;
  });
}

/** Helm may have to run more than once, and a pipe gives its content only once. */
async function withoutPipes(flag: string, value: string | undefined): Promise<string | undefined> {
  if (value === undefined || (flag !== "values" && flag !== "set-file")) return value;
  const parts = value.split(",").map(async (part) => {
    const key = flag === "values" ? "" : part.slice(0, part.indexOf("=") + 1);
    return key + (await rereadable(part.slice(key.length)));
  });
  return (await Promise.all(parts)).join(",");
}

function kindsOf({ spec }: KubeObject): { apiVersion: string; kind: string | undefined }[] {
  return listAt(spec, "versions").map((version) => ({
    apiVersion: `${textAt(spec, "group")}/${textAt(version, "name")}`,
    kind: textAt(spec, "names", "kind"),
  }));
}
