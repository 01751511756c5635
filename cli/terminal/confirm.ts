import { createInterface } from "node:readline";

/** Anything but a clear yes, the end of input included, is a no. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw new Error("nothing was written, as there is no terminal to confirm on: pass --yes");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.on("close", () => resolve("")).question(`${question} [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
