// Files that a deployer's program needs for a moment. They may hold secret values.
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../../shared/formats/limits.ts";
import { readInput, STANDARD_INPUT } from "./read-input.ts";

let root: string | undefined;

/** A new folder that only this user can read, and that goes when the command ends. */
export function scratchFolder(): string {
  root ??= removedAtExit(mkdtempSync(join(tmpdir(), "fieldwarden-")));
  return mkdtempSync(join(root, "part-"));
}

function removedAtExit(folder: string): string {
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    // `fix` has a listener of its own while it writes, and then ends in good order.
    const end = (): void => void (process.listenerCount(signal) === 1 && process.exit(128 + constants.signals[signal]));
    process.prependListener(signal, end);
  }
  return folder;
}

export function scratchFile(content: string | Uint8Array): string {
  const file = join(scratchFolder(), "input.yaml");
  writeFileSync(file, content);
  return file;
}

/** The path itself or, for standard input or a pipe, that of a copy. */
export async function rereadable(path: string): Promise<string> {
  const source = path === "/dev/stdin" ? STANDARD_INPUT : path;
  const isPipe = source === STANDARD_INPUT || statSync(source, { throwIfNoEntry: false })?.isFIFO();
  return isPipe ? scratchFile(await readInput(source, LIMITS.manifestBytes)) : path;
}
