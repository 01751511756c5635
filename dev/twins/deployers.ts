// Each deployer's way to deliver a version. None of them knows of fieldwarden.
import type { KubeObject } from "../../shared/fields/object.ts";
import type { Actors } from "../actors.ts";
import { runTool } from "../cluster-access.ts";
import { commandOf, type DeployerName, RELEASE, writeChart } from "../differential/deployers.ts";
import { type Deploy, isHelm } from "./history.ts";

export interface Delivery {
  error?: string;
  /** The objects for which this is now the running version. Helm counts all or none. */
  delivered: KubeObject[];
}

/** Helm comes to it last, when the other objects have changed already. */
const REFUSED: KubeObject = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "migrate" }, spec: {} };

export async function deliver(
  actors: Actors,
  { by, broken, flags = [] }: Deploy,
  objects: KubeObject[],
): Promise<Delivery> {
  if (by === "applier") return oneByOne(objects, (object) => actors.apply(object));
  if (by === "create") return oneByOne(objects, (object) => actors.create(object, "kubectl-create"));

  const command = commandOf(by, writeChart(actors, broken ? [...objects, REFUSED] : objects));
  // Reading the OpenAPI document would take most of a deployer's time.
  const quick = isHelm(by)
    ? ["--disable-openapi-validation"]
    : ["--validate=false", "--openapi-patch=false", "-o=name"];
  const { stdout, error } = await attempt(actors, [...command, ...quick, ...flags]);
  const isPrinted = ({ kind }: KubeObject): boolean => new RegExp(`^${kind}[./]`, "im").test(stdout);
  return { error, delivered: error ? objects.filter((object) => !isHelm(by) && isPrinted(object)) : objects };
}

export async function rollBack(actors: Actors, by: DeployerName, revision: number): Promise<string | undefined> {
  const [helm = ""] = commandOf(by, "");
  return (await attempt(actors, [helm, "rollback", RELEASE, String(revision)])).error;
}

export async function newestRevision(actors: Actors): Promise<number> {
  const { items } = await actors.send("GET", `/api/v1/namespaces/${actors.namespace}/secrets?labelSelector=owner=helm`);
  return Math.max(0, ...(items as KubeObject[]).map(({ metadata }) => Number(metadata.labels?.version)));
}

/** Resolves to the server's refusal, if there is one. */
export function refusalOf(request: Promise<unknown>): Promise<string | undefined> {
  return request.then(
    () => undefined,
    (error: Error) => (/^\w+ \S+: (400|404|409|422|500) /.test(error.message) ? error.message : Promise.reject(error)),
  );
}

async function oneByOne(objects: KubeObject[], send: (object: KubeObject) => Promise<unknown>): Promise<Delivery> {
  const refusals = await Promise.all(objects.map((object) => refusalOf(send(object))));
  return {
    error: refusals.filter(Boolean).join("\n") || undefined,
    delivered: objects.filter((_, index) => !refusals[index]),
  };
}

async function attempt(actors: Actors, [program = "", ...args]: string[]): Promise<{ stdout: string; error?: string }> {
  try {
    return { stdout: await runTool(actors.access, program, [...args, `--namespace=${actors.namespace}`]) };
  } catch (error) {
    const { code, stdout = "", stderr } = error as { code?: unknown; stdout?: string; stderr?: string };
    if (typeof code !== "number") throw error;
    return { stdout, error: stderr || `exit status ${code}` };
  }
}
