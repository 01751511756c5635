// One Application of the real Argo CD, with a Git repository of its own.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { type JsonObject, textAt } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import { eventually, removeScratchFolder, scratchFolder } from "../processes.ts";
import { runProgram } from "../run-program.ts";
import type { ArgoCd } from "./real-argocd.ts";
import { application, configure } from "./resources.ts";

const REFRESH = "argocd.argoproj.io/refresh";

export class RealApplication {
  readonly name: string;
  readonly folder = scratchFolder("repository");
  readonly #argoCd: ArgoCd;

  constructor(argoCd: ArgoCd, name: string) {
    this.#argoCd = argoCd;
    this.name = name;
    this.#git("init", "--quiet", "--initial-branch=main");
  }

  /** Returns the revision. */
  commit(objects: KubeObject[]): string {
    writeFileSync(
      join(this.folder, "objects.yaml"),
      objects.map((each) => dump(each, { skipInvalid: true })).join("---\n"),
    );
    this.#git("add", ".");
    this.#git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm.", "--allow-empty");
    return this.#git("rev-parse", "HEAD");
  }

  async configure(targetRevision: string, spec: JsonObject): Promise<void> {
    const source = { repoURL: `file://${this.folder}`, path: ".", targetRevision };
    await configure(this.#argoCd.home, application(this.name, { ...spec, source }));
  }

  get(): Promise<KubeObject> {
    return this.#argoCd.home.get(application(this.name));
  }

  /** Runs a user's `argocd app sync`, and returns why the sync was refused or failed, if it was. */
  async run([program = "", ...args]: string[]): Promise<string | undefined> {
    const { status, stderr } = await runProgram(program, [...args, "--async"], { env: this.#argoCd.env });
    return status === 0 ? this.#outcome() : stderr;
  }

  /** Starts a sync as the API server does, which is quicker than the command. */
  async sync(revision: string, syncOptions: string[]): Promise<string | undefined> {
    // With the last sync's state in place, a sync that waits for a hook would take that one's results for its own.
    await this.#patch({
      operation: { sync: { revision, syncOptions, prune: true } },
      status: { operationState: null },
    });
    return this.#outcome();
  }

  /** `Synced` or `OutOfSync`, by a new comparison. */
  async status(): Promise<string | undefined> {
    await this.#patch({ metadata: { annotations: { [REFRESH]: "normal" } } });
    const compared = await this.#when(({ metadata }) => !metadata.annotations?.[REFRESH]);
    return textAt(compared, "status", "sync", "status");
  }

  /** Its objects stay. */
  async remove(): Promise<void> {
    await this.#argoCd.home.delete(application(this.name));
    removeScratchFolder(this.folder);
  }

  async #outcome(): Promise<string | undefined> {
    const ended = await this.#when(({ operation }) => !operation);
    const [phase, message] = ["phase", "message"].map((key) => textAt(ended, "status", "operationState", key));
    return phase === "Succeeded" ? undefined : message;
  }

  #when(test: (application: KubeObject) => boolean): Promise<KubeObject> {
    return eventually(async () => {
      const now = await this.get();
      if (test(now)) return now;
      throw new Error(`Argo CD has not finished: ${textAt(now, "status", "operationState", "message")}`);
    }, 120);
  }

  #patch(body: JsonObject): Promise<KubeObject> {
    return this.#argoCd.home.patch(application(this.name), body, "user", { type: "merge" });
  }

  #git(...args: string[]): string {
    return execFileSync("git", ["-C", this.folder, ...args], { encoding: "utf8" }).trim();
  }
}
