import { execFileSync } from "node:child_process";

/** Tests run the bundles that users get. A release build also serves the test that packs them. */
export default function build() {
  execFileSync(process.execPath, ["dev/build.mjs", "--release"], { stdio: "inherit" });
}
