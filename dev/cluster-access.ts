// Ways to reach a local control plane that share no code with the product, so that they can check it.
import { execFile } from "node:child_process";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

export interface ClusterAccess {
  name: string;
  folder: string;
  server: string;
  certificate: string;
  /** By user: admin, fieldwarden, deployer, operator and restricted. */
  tokens: Record<string, string>;
  /** File names, by user. */
  kubeconfigs: Record<string, string>;
  auditLog: string;
}

export interface RawRequest {
  /** A string is sent as it is. */
  body?: unknown;
  type?: string;
  user?: string;
}

export function rawRequest(
  { server, certificate, tokens }: Pick<ClusterAccess, "server" | "certificate" | "tokens">,
  method: string,
  path: string,
  { body, type = "application/json", user = "admin" }: RawRequest = {},
): Promise<{ status: number; text: string }> {
  const headers = { authorization: `Bearer ${tokens[user]}`, "content-type": type, "user-agent": `${user}/v1` };
  return new Promise((resolve, reject) => {
    request(server + path, { method, headers, ca: certificate }, (response) => {
      text(response).then((answer) => resolve({ status: response.statusCode ?? 0, text: answer }), reject);
    })
      .on("error", reject)
      .end(typeof body === "string" ? body : JSON.stringify(body));
  });
}

/** Runs kubectl or Helm as the cluster's administrator, and returns what it printed. */
export async function runTool(access: ClusterAccess, program: string, args: string[], input = ""): Promise<string> {
  const env = { ...process.env, HOME: access.folder, KUBECONFIG: access.kubeconfigs.admin };
  const running = promisify(execFile)(program, args, { env, maxBuffer: 2 ** 30 });
  // A tool that fails before it reads its input is reported by its exit status.
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout;
}
