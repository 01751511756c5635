import { execFileSync } from "node:child_process";

/** Tests run the bundles that users get. */
export default function build() {
  if (!process.env.SKIP_BUILD) execFileSync(process.execPath, ["dev/build.mjs"], { stdio: "inherit" });
}
