#!/usr/bin/env node
import module from "node:module";

// Node 20 has no such cache. Commands are loaded after this, so the next run need not compile them again.
module.enableCompileCache?.();

// A reader such as `head` may close the pipe; the work and its exit status stand.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

const args = process.argv.slice(2);
// The direct commands never load the AWS SDK.
const isFleet = args[0] === "fleet" || (args[0] === "help" && args[1] === "fleet");
await (isFleet ? await import("./fleet/program.ts") : await import("./program.ts")).run(args);
