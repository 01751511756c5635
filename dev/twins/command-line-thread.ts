// Runs the command line again and again in one thread, since starting it anew would cost more than most commands do.
import { parentPort, workerData } from "node:worker_threads";

const printed = { stdout: "", stderr: "" };
for (const stream of ["stdout", "stderr"] as const) {
  process[stream].setMaxListeners(0).write = (text: string | Uint8Array): boolean => {
    printed[stream] += text;
    return true;
  };
}

let runs = 0;
parentPort?.on("message", async ({ args, kubeconfig }: { args: string[]; kubeconfig: string }) => {
  Object.assign(printed, { stdout: "", stderr: "" });
  process.argv = [process.execPath, "fieldwarden", ...args];
  process.env.KUBECONFIG = kubeconfig;
  process.exitCode = 0;
  // The query makes Node evaluate the entry point again, and nothing that it imports.
  await import(`${workerData}?run=${runs++}`);
  parentPort?.postMessage({ status: process.exitCode, ...printed });
});
