import { createPrivateKey, X509Certificate } from "node:crypto";
import type { EksIdentity } from "../../formats/eks-identity.ts";
import { InputError, tooLarge } from "../../formats/input-error.ts";
import { LIMITS } from "../../formats/limits.ts";
import { PROXY_URL } from "./agent.ts";
import { eksIdentityOf, execOfEks } from "./eks-exec.ts";
import { certificateExpiry, tokenExpiry } from "./expiry.ts";
import { type ContextEntries, defaultContext, entriesOf, kubeconfigFrom, kubeconfigOf, pemOf } from "./kubeconfig.ts";

const SOURCE = "the kubeconfig";

const KEPT_FIELDS = {
  cluster: ["server", "certificate-authority-data", "tls-server-name", "proxy-url"],
  user: ["token", "client-certificate-data", "client-key-data", "exec"],
};
const DROPPED_FIELDS = ["extensions", "disable-compression"];
const INLINE_IT = "it names a file. kubectl config view --minify --flatten inlines certificates";
const REASONS = new Map([
  ["insecure-skip-tls-verify", "the server's certificate must be verified. Give certificate-authority-data"],
  ["certificate-authority", INLINE_IT],
  ["client-certificate", INLINE_IT],
  ["client-key", INLINE_IT],
  ["tokenFile", "it names a file. Give the token itself"],
  ["auth-provider", "the fleet runs no programs. Use a token, a client certificate or aws eks get-token"],
]);

type Parser = (text: string, source: string) => unknown;

export interface StoredKubeconfig extends ContextEntries {
  /** The text to store: one context, and nothing but the fields that are allowed. */
  kubeconfig: string;
  server: string;
  kind: "token" | "certificate" | "eks";
  /** RFC 3339, if the token or certificate says. */
  expiresAt?: string;
  eks?: EksIdentity;
}

/** A stored kubeconfig is data. A field is refused by name unless it is known to run nothing and to read no file. */
export function checkStoredText(text: string, parse: Parser, context?: string): StoredKubeconfig {
  if (text.length > LIMITS.storedKubeconfigBytes) throw tooLarge(SOURCE, LIMITS.storedKubeconfigBytes);
  const config = kubeconfigFrom(parse(text, SOURCE), SOURCE);
  const entries = entriesOf(config, context ?? defaultContext(config));
  const cluster = { ...allowedFields("cluster", entries.cluster), server: checkedServer(entries.cluster.server) };
  const user = allowedFields("user", entries.user);
  checkTransport(cluster);

  const eks = user.exec ? eksIdentityOf(user.exec, SOURCE) : undefined;
  if (eks) {
    eks.region ??= regionOfEndpoint(cluster.server);
    user.exec = execOfEks(eks);
  }
  const certificate = checkedCertificate(user);
  if (user.token && !/^[!-~]+$/.test(user.token.trim())) throw refusal("user.token", "it cannot be sent in a header");
  if (eks && (user.token || certificate)) throw refusal("user.exec", "the user has a token or certificate too");
  if (!eks && !user.token && !certificate) throw refusal("user", "it has no token, client certificate or EKS entry");

  const expiries = [user.token && tokenExpiry(user.token), certificate && certificateExpiry(certificate)];
  const [expiresAt] = expiries.flatMap((date) => (date ? date.toISOString() : [])).sort();
  return {
    cluster,
    user,
    kubeconfig: JSON.stringify(kubeconfigOf({ cluster, user })),
    server: cluster.server,
    kind: eks ? "eks" : certificate ? "certificate" : "token",
    ...(expiresAt && { expiresAt }),
    ...(eks && { eks }),
  };
}

function refusal(field: string, reason: string): InputError {
  return new InputError("refused", `${SOURCE}: ${field} is refused: ${reason}`);
}

function allowedFields<Entry extends object>(section: keyof typeof KEPT_FIELDS, entry: Entry): Entry {
  const present = Object.entries(entry).filter(([field, value]) => value && !DROPPED_FIELDS.includes(field));
  for (const [field] of present) {
    if (KEPT_FIELDS[section].includes(field)) continue;
    const reason = REASONS.get(field) ?? `only ${KEPT_FIELDS[section].join(", ")} are allowed`;
    throw refusal(`${section}.${field.slice(0, 64)}`, reason);
  }
  return Object.fromEntries(present) as Entry;
}

function checkedServer(server: string): string {
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url?.protocol !== "https:") throw refusal("cluster.server", "it must be an https URL");
  if (url.username || url.password || url.search || url.hash) {
    throw refusal("cluster.server", "it may have only a host, a port and a path");
  }
  return (url.origin + url.pathname).replace(/\/+$/, "");
}

function checkTransport({ "proxy-url": proxy, "certificate-authority-data": data }: ContextEntries["cluster"]): void {
  if (proxy && !(PROXY_URL.test(proxy) && URL.canParse(proxy))) {
    throw refusal("cluster.proxy-url", "it must be an http, https or socks5 URL");
  }
  if (data) parsePem("cluster.certificate-authority-data", data, (pem) => new X509Certificate(pem));
}

/** The PEM text of the user's certificate, if there is one and its key fits. */
function checkedCertificate(user: ContextEntries["user"]): string | undefined {
  const { "client-certificate-data": data, "client-key-data": keyData } = user;
  if (!data && !keyData) return undefined;
  const certificate = parsePem("user.client-certificate-data", data, (pem) => new X509Certificate(pem));
  const key = parsePem("user.client-key-data", keyData, createPrivateKey);
  if (!certificate.checkPrivateKey(key)) throw refusal("user.client-key-data", "it is not the certificate's key");
  return pemOf(data);
}

function parsePem<Parsed>(field: string, data: string | undefined, parse: (pem: string) => Parsed): Parsed {
  try {
    return parse(pemOf(data) ?? "");
  } catch {
    throw refusal(field, "it is missing, or is not base64 of PEM text");
  }
}

function regionOfEndpoint(server: string): string | undefined {
  return /\.([a-z]{2}(?:-[a-z]+)+-\d+)\.eks\.amazonaws\.com(?:\.cn)?$/.exec(new URL(server).hostname)?.[1];
}
