import { InputError } from "../formats/input-error.ts";

const HOST_PATTERN = /^(?:(https?):\/\/)?(\*\.)?([a-z\d-]+(?:\.[a-z\d-]+)*|\[[\da-f:]+\])(?::(\d{1,5}))?$/i;
const DEFAULT_PORTS: Record<string, string> = { http: "80", https: "443" };

/** `host`, `host:port` or `*.example.com`; with `http://` in front, plain HTTP to it. */
export function isHostPattern(text: string): boolean {
  return HOST_PATTERN.test(text);
}

export function isAllowed(url: URL, allowedHosts: string[]): boolean {
  return allowedHosts.some((pattern) => {
    const [, scheme = "https", wildcard, host, port = DEFAULT_PORTS[scheme]] =
      HOST_PATTERN.exec(pattern.toLowerCase()) ?? [];
    if (!host || url.protocol !== `${scheme}:` || (url.port || DEFAULT_PORTS[scheme]) !== port) return false;
    return wildcard ? url.hostname.endsWith(`.${host}`) : url.hostname === host;
  });
}

export function requireAllowed(url: URL, allowedHosts: string[]): void {
  if (url.username || url.password) throw new InputError("refused", "a URL may not hold credentials");
  if (!isAllowed(url, allowedHosts)) {
    throw new InputError("refused", `${url.protocol}//${url.host} is not among the deployment's allowed hosts`);
  }
}
