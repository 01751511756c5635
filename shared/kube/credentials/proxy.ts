import { BlockList, isIP } from "node:net";

/** The proxy that the environment names for a server, by Go's rules, which unlike curl's know address ranges. */
export function proxyFromEnvironment(server: URL, environment: NodeJS.ProcessEnv = process.env): string | undefined {
  const variable = (name: string): string => environment[name] || environment[name.toLowerCase()] || "";
  const isSecure = server.protocol === "https:";
  const proxy = variable(isSecure ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!proxy) return undefined;

  const host = withoutBrackets(server.hostname);
  const port = server.port || (isSecure ? "443" : "80");
  const exceptions = ["127.0.0.0/8", "::1", ...variable("NO_PROXY").toLowerCase().split(",")];
  if (host === "localhost" || exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  if (entry.includes("/")) return isInRange(host, entry);
  const [, name = entry, onlyPort = port] = /^([^:]+|\[.+\]):(\d+)$/.exec(entry) ?? [];
  if (name === "" || onlyPort !== port) return false;
  if (isIP(host)) return host === withoutBrackets(name);
  // `example.com` covers itself and its subdomains; `.example.com` and `*.example.com` only the subdomains.
  return host === name || host.endsWith(name.replace(/^\*?\.?/, "."));
}

function isInRange(host: string, range: string): boolean {
  const [network = "", bits] = range.split("/");
  const family = isIP(host) === 6 ? "ipv6" : "ipv4";
  const ranges = new BlockList();
  try {
    ranges.addSubnet(network, Number(bits), family);
    return ranges.check(host, family);
  } catch {
    // A range of the other family, or none at all.
    return false;
  }
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}
