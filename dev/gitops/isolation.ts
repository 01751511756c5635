// Argo CD's controller listens on every interface, and no flag stops that. So it gets a network of its own.
import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";

const INSIDE = "FIELDWARDEN_OWN_NETWORK";

/** Returns only in a network namespace that has nothing but loopback. Outside, it runs this script again in one. */
export function enterOwnNetwork(): void {
  if (process.env[INSIDE]) {
    const others = Object.keys(networkInterfaces()).filter((name) => name !== "lo");
    if (others.length > 0) giveUp(`${INSIDE} is set, and the network has ${others.join(", ")}`);
    return;
  }
  const asRoot = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  const inNamespace = (...command: string[]): string[] => [
    ...["--net", ...asRoot, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"],
    ...command,
  ];
  const probe = spawnSync("unshare", inNamespace("true"), { encoding: "utf8" });
  if (probe.status !== 0) giveUp(probe.error?.message ?? probe.stderr.trim());
  const env = { ...process.env, [INSIDE]: "1" };
  process.exit(spawnSync("unshare", inNamespace(...process.argv), { stdio: "inherit", env }).status ?? 1);
}

function giveUp(cause: string): never {
  console.error(`Nothing was tested, since no network namespace could be made: ${cause}`);
  console.error("This needs Linux, the programs unshare and ip, and either root or unprivileged user namespaces.");
  process.exit(2);
}
