import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const LOOPBACK = "127.0.0.1";

const running = new Set<ChildProcess>();
const folders = new Set<string>();

process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
  for (const folder of folders) removeScratchFolder(folder);
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** Has `child` killed when this process ends, however it ends. */
export function tieToThisProcess<Child extends ChildProcess>(child: Child): Child {
  running.add(child);
  return child.once("exit", () => running.delete(child));
}

export function startProcess(program: string, args: string[], logFile: string, options?: SpawnOptions): ChildProcess {
  const log = openSync(logFile, "a");
  const child = spawn(program, args, { stdio: ["ignore", log, log], ...options });
  closeSync(log);
  return tieToThisProcess(child);
}

export async function stopProcess(child: ChildProcess): Promise<void> {
  if (running.has(child) && child.kill("SIGKILL")) await once(child, "exit");
}

export async function stopAll(): Promise<void> {
  await Promise.all([...running].map(stopProcess));
}

/** A temporary folder that goes when this process ends. */
export function scratchFolder(purpose: string): string {
  const folder = mkdtempSync(join(tmpdir(), `fieldwarden-${purpose}-`));
  folders.add(folder);
  return folder;
}

export function removeScratchFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

/** Below the range from which the system hands out ports, so that nobody is given one before its server listens. */
const OWN_PORTS = [10_240, 32_768] as const;
const takenPorts = new Set<number>();

export function freePorts(count: number): Promise<number[]> {
  return Promise.all(Array.from({ length: count }, freePort));
}

async function freePort(): Promise<number> {
  const port = randomInt(...OWN_PORTS);
  if (takenPorts.has(port)) return freePort();
  takenPorts.add(port);
  const probe = createServer().listen(port, LOOPBACK);
  try {
    await once(probe, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(probe.close(), "close");
  return port;
}

/** Repeats `check` until it stops throwing, and gives up with its last error. */
export async function eventually<T>(check: () => T | Promise<T>, seconds = 30): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}
