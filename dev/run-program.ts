import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { tieToThisProcess } from "./processes.ts";

export interface ProgramResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface ProgramOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string | Uint8Array;
}

/** Runs a program to its end, without blocking the servers that live in this process. */
export async function runProgram(
  program: string,
  args: string[],
  options: ProgramOptions = {},
): Promise<ProgramResult> {
  const child = tieToThisProcess(spawn(program, args, { env: options.env, cwd: options.cwd }));
  // A program that fails before it reads its input is reported by its exit status.
  child.stdin.on("error", () => {}).end(options.input);
  const [[status], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { status, stdout, stderr };
}
