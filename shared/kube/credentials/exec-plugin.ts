import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { validated } from "../../formats/input-error.ts";
import { parseYamlDocuments } from "../../formats/yaml.ts";
import type { ClusterEntry, ExecEntry } from "./kubeconfig.ts";

const API_VERSIONS = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];
const EXEC_EXTENSION = "client.authentication.k8s.io/exec";

const credentialSchema = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData), {
      error: "expected a token, or a certificate and its key",
    }),
});

export type ExecCredential = z.output<typeof credentialSchema>["status"];

/** Runs a credential plugin as kubectl does. It may prompt, so it gets the terminal and has no deadline. */
export async function runExecPlugin(exec: ExecEntry, cluster: ClusterEntry): Promise<ExecCredential> {
  const plugin = `the credential plugin ${exec.command}`;
  if (!API_VERSIONS.includes(exec.apiVersion ?? "")) throw new Error(`${plugin} needs apiVersion ${API_VERSIONS[0]}`);
  const interactive = exec.interactiveMode !== "Never" && process.stdin.isTTY === true;
  if (exec.interactiveMode === "Always" && !interactive) throw new Error(`${plugin} needs a terminal`);

  const spec = { interactive, ...(exec.provideClusterInfo && { cluster: clusterInfoOf(cluster) }) };
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value = "" }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  };
  const child = spawn(exec.command, exec.args ?? [], {
    env,
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  const [output, [status, signal]] = await Promise.all([text(child.stdout), once(child, "close")]).catch(
    (cause: NodeJS.ErrnoException) => {
      const hint = exec.installHint ? `: ${exec.installHint.replace(/\s+/g, " ").trim()}` : "";
      throw new Error(`${plugin} ${cause.code === "ENOENT" ? "is not installed" : "cannot be run"}${hint}`, { cause });
    },
  );
  if (status !== 0) throw new Error(`${plugin} failed with ${signal ?? `exit status ${status}`}`);
  const source = `the output of ${plugin}`;
  return validated(credentialSchema, parseYamlDocuments(output, source)[0]?.value, source).status;
}

function clusterInfoOf(cluster: ClusterEntry): object {
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": cluster["certificate-authority-data"],
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === EXEC_EXTENSION)?.extension,
  };
}
