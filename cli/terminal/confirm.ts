import { createInterface } from "node:readline";

export function requireTerminal(): void {
  if (!process.stdin.isTTY) throw new Error("there is no terminal to confirm on: pass --yes to go ahead");
}

/** Anything but a clear yes, the end of input included, is a no. */
export async function confirm(question: string): Promise<boolean> {
  requireTerminal();
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.on("close", () => resolve("")).question(`${question} [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
