import { createRequire } from "node:module";
import { join } from "node:path";
import type { Emulator } from "./local-stack/emulators.ts";
import { eventually, freePorts, LOOPBACK, scratchFolder, startProcess, stopProcess } from "./processes.ts";

/** DynamoDB for runs that make many calls: moto takes one at a time, and walks the whole table for each query. */
export async function startDynalite(): Promise<Emulator> {
  const [port] = await freePorts(1);
  const program = createRequire(import.meta.url).resolve("dynalite/cli.js");
  const args = [program, "--host", LOOPBACK, "--port", String(port), "--createTableMs", "0"];
  const child = startProcess(process.execPath, args, join(scratchFolder("dynalite"), "log"));
  const url = `http://${LOOPBACK}:${port}`;
  await eventually(() => fetch(url));
  return { url, stop: () => stopProcess(child) };
}
