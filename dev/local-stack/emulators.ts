import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildApp } from "fauxqs";
import { eventually, freePorts, LOOPBACK, startProcess, stopProcess } from "../processes.ts";
import { ACCOUNT, REGION } from "./template.ts";

export interface Emulator {
  url: string;
  stop(): Promise<void>;
}

export interface ClientConfig {
  endpoint: string;
  region: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
}

export function clientConfigFor(endpoint: string, accessKeyId: string): ClientConfig {
  return { endpoint, region: REGION, credentials: { accessKeyId, secretAccessKey: "local" } };
}

/** Points an AWS SDK at `endpoint`, and keeps it from looking for credentials anywhere else. */
export function awsEnvironmentFor(endpoint: string, accessKeyId: string): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: "local",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}

/** SQS and S3. moto's SQS is slow, and breaks FIFO order. */
export async function startFauxqs(): Promise<Emulator> {
  // The package's own startFauxqs() listens on every address.
  const app = buildApp({ logger: false, defaultRegion: REGION });
  const url = await app.listen({ host: LOOPBACK, port: 0 });
  return { url, stop: () => app.close() };
}

/** Every other service. */
export async function startMoto(folder: string): Promise<Emulator> {
  const [port] = await freePorts(1);
  const url = `http://${LOOPBACK}:${port}`;
  const log = join(folder, "moto.log");
  const env = { ...awsEnvironmentFor(url, "moto"), PATH: process.env.PATH, MOTO_ACCOUNT_ID: ACCOUNT };
  const child = startProcess("moto_server", ["--host", LOOPBACK, "--port", String(port)], log, { env });
  const stop = (): Promise<void> => stopProcess(child);
  await eventually(() => fetch(`${url}/moto-api/`, { method: "HEAD" }), 120).catch(async (cause: unknown) => {
    await stop();
    throw new Error(`moto did not start:\n${readFileSync(log, "utf8").slice(-2000)}`, { cause });
  });
  return { url, stop };
}
