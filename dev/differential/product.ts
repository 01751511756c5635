// fieldwarden's side of a trial: the preflight, and the repairs that it advises.

import { readComing } from "../../cli/direct/coming.ts";
import { withCommand } from "../../cli/direct/programs/dispatch.ts";
import type { Upgrade } from "../../cli/direct/programs/program.ts";
import type { DryRunApi } from "../../shared/cluster/dry-run-api.ts";
import { runPass } from "../../shared/engine/pass.ts";
import { runPreflight } from "../../shared/engine/preflight/preflight.ts";
import type { PreflightResult } from "../../shared/engine/preflight/result.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import { KubeClient } from "../../shared/kube/client.ts";
import { loadUserKubeconfig } from "../../shared/kube/credentials/user-kubeconfig.ts";
import { dryRunsOn } from "../../shared/kube/dry-runs.ts";
import { DEFAULT_POLICY } from "../../shared/ownership/policy/policy.ts";
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { eventually } from "../processes.ts";
import { commandOf, writeChart } from "./deployers.ts";
import type { History } from "./history.ts";
import { GADGET_DEFINITION, GADGET_GROUP } from "./templates.ts";

export interface Answer extends PreflightResult {
  /** By name, each object as its last dry run showed it. */
  foretold: Map<string, KubeObject>;
}

/** Defines the custom resource that histories use, and runs `work` with a client of the cluster. */
export async function withProduct<Result>(
  access: ClusterAccess,
  work: (product: Product) => Promise<Result>,
): Promise<Result> {
  const connection = loadUserKubeconfig(access.kubeconfigs.fieldwarden).connect(access.name);
  try {
    const api = new KubeClient(connection);
    await new Actors(access, "default").apply(GADGET_DEFINITION);
    await eventually(async () => {
      const versions = (await api.catalogue({ refresh: true })).resources.filter(({ apiVersion }) =>
        apiVersion.startsWith(`${GADGET_GROUP}/`),
      );
      const documents = await Promise.all(versions.map(({ apiVersion }) => dryRunsOn(api).openApi(apiVersion)));
      if (documents.filter(Boolean).length < 2) throw new Error("the definition is not served yet");
    });
    return await work(new Product(api));
  } finally {
    connection.close();
  }
}

export class Product {
  readonly #api: KubeClient;
  readonly #dryRuns: DryRunApi;

  constructor(api: KubeClient) {
    this.#api = api;
    this.#dryRuns = dryRunsOn(api);
  }

  async preflight(history: History, actors: Actors): Promise<Answer> {
    const foretold = new Map<string, KubeObject>();
    const dryRuns: DryRunApi = {
      openApi: this.#dryRuns.openApi,
      dryRun: async (address, request) => {
        const result = await this.#dryRuns.dryRun(address, request);
        foretold.set(address.name, result);
        return result;
      },
    };
    return { ...(await runPreflight({ ...(await this.#request(history, actors)), dryRuns })), foretold };
  }

  /** Makes every repair that stands for a fatal finding, edits and held repairs included. */
  async fix(history: History, actors: Actors): Promise<void> {
    const { upgradeTo, refused, ...request } = await this.#request(history, actors);
    if (refused) return;
    await runPass({
      ...request,
      run: "trial",
      policy: { ...request.policy, revertEdits: true },
      scope: { of: "manifests" },
      manifests: { upgradeTo },
      attended: true,
      gate: async () => ({ open: true }),
      journal: { begin: async () => {}, mark: async () => {} },
      accepts: () => true,
      selects: ({ rule }) => rule === "upgrade-blocker" || rule === "helm-adoption",
    });
  }

  /** From the very words that the deployer is then run with. */
  async #request(history: History, actors: Actors) {
    const words = wordsOf(history, actors);
    const options = await withCommand({
      words,
      kubeconfig: actors.access.kubeconfigs.fieldwarden ?? "",
      output: "json",
    });
    const coming = await readComing(options, {});
    const [upgrade] = (await Promise.all(coming?.clusters?.map((each) => coming.on(each, this.#api)) ?? [])).flat();
    const known = { cluster: "trial", api: this.#api, dryRuns: this.#dryRuns, policy: DEFAULT_POLICY };
    return { ...known, defaultNamespace: actors.namespace, ...(upgrade as Upgrade) };
  }
}

export function wordsOf({ deployer, coming, defaults, flags }: History, actors: Actors): string[] {
  return [...commandOf(deployer, writeChart(actors, coming, defaults)), `--namespace=${actors.namespace}`, ...flags];
}
