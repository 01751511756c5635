// Runs real Helm on a chart, as the upgrade of one release on one cluster. A chart is code, so Helm gets an empty
// environment, a folder that is then deleted, and a stand-in for the cluster.

import { type ExecFileException, execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { distinct } from "../basics/collections.ts";
import { type JsonObject, listAt, parseJson, textAt } from "../basics/json.ts";
import { firstFew } from "../basics/words.ts";
import { LIMITS } from "../formats/limits.ts";
import { kubeconfigOf } from "../kube/credentials/kubeconfig.ts";
import { RendererError, type Rendering, type RenderRequest } from "./request.ts";
import { schemaReachingOut } from "./schemas.ts";
import { startStandIn } from "./stand-in.ts";

const HELM_SECONDS = 25;
const ARCHIVE = "./chart.tgz";
/** The chart rendered, and Helm then met a kind that is not served. */
const UNSERVED_KIND = /unable to build kubernetes objects/;

type Helm = (...args: string[]) => Promise<{ output: string; refusal?: never } | { output?: never; refusal: string }>;

export async function render(request: RenderRequest, program: string): Promise<Rendering> {
  const { chart } = request;
  const archive = Buffer.from(chart.archive, "base64");
  const outward = chart.skipsSchema ? undefined : await schemaReachingOut(archive);
  const folder = await mkdtemp(join(tmpdir(), "render-"));
  const standIn = await startStandIn(request);
  try {
    const valueFiles = chart.valueFiles.map((text, index) => [`values-${index + 1}.yaml`, text] as const);
    const kubeconfig = JSON.stringify(kubeconfigOf({ cluster: { server: standIn.url }, user: {} }));
    for (const [name, content] of [...valueFiles, [ARCHIVE, archive] as const, ["kubeconfig", kubeconfig] as const])
      await writeFile(join(folder, name), content);

    const flags = [
      `--namespace=${request.release.namespace}`,
      ...valueFiles.map(([name]) => `--values=${name}`),
      ...(chart.skipsSchema || outward ? ["--skip-schema-validation"] : []),
    ];
    const result = await dryRun(helmIn(folder, program), request, flags);
    const doubts = [
      outward &&
        `The values were not checked against the chart's schema, since ${outward} refers to something outside the chart. Pass --skip-schema-validation to go without that check.`,
      standIn.unexpected.length > 0 &&
        `Helm asked for what the fleet does not give it: ${firstFew(distinct(standIn.unexpected), 3)}.`,
    ];
    return { ...result, missed: standIn.missed, doubts: doubts.filter((doubt) => typeof doubt === "string") };
  } finally {
    standIn.close();
    await rm(folder, { recursive: true, force: true });
  }
}

async function dryRun(
  helm: Helm,
  request: RenderRequest,
  flags: string[],
): Promise<Pick<Rendering, "manifest" | "definitions" | "refusal">> {
  const { chart, release, record } = request;
  const upgrade = ["upgrade", "--install", chart.valueFlag, "--output=json", ...flags];
  // Ownership and the objects' own validity are for the real server to judge.
  const unjudged = ["--dry-run=server", "--take-ownership", "--disable-openapi-validation"];
  const { output, refusal } = await helm(...upgrade, ...unjudged, "--", release.name, ARCHIVE);
  if (output !== undefined) {
    const rendered = parseJson(output.slice(output.indexOf("{"))) as JsonObject;
    const hooks = listAt(rendered, "hooks").filter((hook) => listAt(hook, "events").some((event) => event !== "test"));
    return { manifest: [rendered, ...hooks].map((each) => textAt(each, "manifest")).join("\n---\n") };
  }
  // A first install creates the chart's crds/ before its other objects, which a dry run does not.
  if (record || !UNSERVED_KIND.test(refusal)) return { refusal };
  const [template, definitions] = await Promise.all([
    helm("template", ...flags, ...capabilitiesOf(request), "--skip-tests", "--", release.name, ARCHIVE),
    helm("show", "crds", ARCHIVE),
  ]);
  return { manifest: template.output, definitions: definitions.output, refusal: template.refusal };
}

function capabilitiesOf({ version, resources }: RenderRequest): string[] {
  const served = distinct(resources.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]));
  return [`--kube-version=${textAt(version, "gitVersion")}`, ...served.map((each) => `--api-versions=${each}`)];
}

function helmIn(folder: string, program: string): Helm {
  // Helm would otherwise pace its requests, and a cluster may serve hundreds of API versions.
  const env = { HOME: folder, KUBECONFIG: join(folder, "kubeconfig"), HELM_QPS: "10000", HELM_BURST_LIMIT: "10000" };
  const options = {
    cwd: folder,
    env,
    timeout: HELM_SECONDS * 1000,
    killSignal: "SIGKILL",
    maxBuffer: LIMITS.manifestBytes,
  } as const;
  return (...args) =>
    promisify(execFile)(program, args, options).then(
      ({ stdout }) => ({ output: stdout }),
      ({ code, killed, signal, stderr = "" }: ExecFileException) => {
        // Warnings come before the error.
        if (code === 1) return { refusal: stderr.replace(/^.*?^Error: (UPGRADE FAILED: )?/ms, "").trim() };
        throw new RendererError(killed ? `Helm took more than ${HELM_SECONDS} s` : `Helm ended with ${signal ?? code}`);
      },
    );
}
