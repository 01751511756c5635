import { execFile } from "node:child_process";
import { basename } from "node:path";
import { InputError, tooLarge } from "../../shared/formats/input-error.ts";
import { LIMITS } from "../../shared/formats/limits.ts";
import { errorIn } from "./tool-error.ts";

export interface ToolRun {
  tool: string;
  args: string[];
  /** What it is to render, for messages. */
  source: string;
  folder?: string | undefined;
  /** Added to our own environment. */
  env?: Record<string, string>;
  /** Its error, out of all that it has printed, if it has a form of its own for that. */
  wordsIn?(printed: string): string;
}

/** The tool ran, and refused. */
export class ToolError extends InputError {
  readonly said: string;

  constructor({ tool, source }: ToolRun, said: string) {
    super("malformed", `${basename(tool)} cannot render ${source}: ${said}`);
    this.said = said;
  }
}

/** Runs one of the user's own tools, with no shell, and returns what it prints. */
export function runTool(run: ToolRun): Promise<Buffer> {
  const { tool, args, source, folder: cwd, env, wordsIn = String } = run;
  const how = { encoding: "buffer", maxBuffer: LIMITS.manifestBytes, cwd, env: { ...process.env, ...env } } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(tool, args, how, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
        return reject(tooLarge(`${source}, once rendered,`, LIMITS.manifestBytes));
      if (typeof error.code === "number")
        return reject(new ToolError(run, errorIn(wordsIn(String(stderr)), args) || `status ${error.code}`));
      const cause = error.code === "ENOENT" ? "is not on the PATH" : `ended with ${error.signal ?? error.code}`;
      reject(new InputError("refused", `${source} is rendered with ${tool}, which ${cause}`));
    });
    child.stdin?.end();
  });
}
