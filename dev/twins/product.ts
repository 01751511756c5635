// fieldwarden as a black box: arguments go in, and an exit status and JSON come out.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { ClusterAccess } from "../cluster-access.ts";
import { removeScratchFolder, scratchFolder } from "../processes.ts";
import { ROOT } from "../root.mjs";
import type { ProgramResult } from "../run-program.ts";
import { type Interruption, startRelay } from "./relay.ts";
import { grantRights, type Rights, userWith } from "./rights.ts";

/** The part of the documented JSON that the trials read. */
export interface Finding {
  id: string;
  object: { kind: string; name: string };
  rule: string;
  outcome: string;
  reason?: string;
  paths: string[];
  message: string;
  risks?: { code: string }[];
}

export interface Answer {
  status: number | null;
  run: string;
  findings: Finding[];
  errors: string[];
  writes: string[];
}

export interface Circumstances {
  rights?: Rights;
  interruption?: Interruption;
}

export class Product {
  readonly access: ClusterAccess;
  readonly #folder = scratchFolder("twins");
  readonly #thread: Worker;
  readonly #oneAtATime = pLimit(1);

  private constructor(access: ClusterAccess, checkout: string) {
    this.access = access;
    this.#thread = new Worker(new URL("command-line-thread.ts", import.meta.url), {
      workerData: pathToFileURL(join(checkout, "cli/main.ts")).href,
      env: { ...process.env, HOME: this.#folder, XDG_STATE_HOME: this.#folder },
      execArgv: [],
    });
  }

  /** `checkout` may hold another commit of the product. */
  static async start(access: ClusterAccess, checkout = ROOT): Promise<Product> {
    await grantRights(access);
    return new Product(access, checkout);
  }

  async stop(): Promise<void> {
    await this.#thread.terminate();
    removeScratchFolder(this.#folder);
  }

  async ask(args: string[], circumstances?: Circumstances): Promise<Answer> {
    const { status, stdout, stderr, writes } = await this.run([...args, "--output=json"], circumstances);
    if (!stdout.startsWith("{")) throw new Error(`fieldwarden ${args.join(" ")} exited with ${status}: ${stderr}`);
    return { ...JSON.parse(stdout), status, writes };
  }

  run(args: string[], { rights, interruption }: Circumstances = {}): Promise<ProgramResult & { writes: string[] }> {
    return this.#oneAtATime(async () => {
      const { server, writes, close } = await startRelay(this.access, interruption);
      this.#thread.postMessage({ args, kubeconfig: this.#kubeconfigFor(server, rights) });
      const [result] = await once(this.#thread, "message").finally(close);
      return { ...result, writes };
    });
  }

  #kubeconfigFor(server: string, rights?: Rights): string {
    const kubeconfig = JSON.parse(readFileSync(this.access.kubeconfigs.fieldwarden ?? "", "utf8"));
    kubeconfig.clusters[0].cluster.server = server;
    kubeconfig.users[0].user.as = rights && userWith(rights);
    const file = join(this.#folder, "kubeconfig");
    writeFileSync(file, JSON.stringify(kubeconfig), { mode: 0o600 });
    return file;
  }
}
