import { readFileSync } from "node:fs";
import { cannotRead } from "../../formats/file-error.ts";
import { runExecPlugin } from "./exec-plugin.ts";
import { tokenExpiry } from "./expiry.ts";
import { type ContextEntries, pemOf, type UserEntry } from "./kubeconfig.ts";
import type { Access } from "./renewing-connection.ts";

/** The kubelet replaces a projected token well ahead of its expiry. */
const REREAD_TOKEN_FILE_MS = 60_000;

/** The entries with the content of the files that they name, in place of the names. */
function withFilesInlined(entries: ContextEntries): ContextEntries {
  const { "certificate-authority": authority, ...cluster } = entries.cluster;
  const { "client-certificate": certificate, "client-key": key, tokenFile, ...user } = entries.user;
  if (authority) cluster["certificate-authority-data"] ??= read("certificate-authority", authority, "base64");
  if (certificate) user["client-certificate-data"] ??= read("client-certificate", certificate, "base64");
  if (key) user["client-key-data"] ??= read("client-key", key, "base64");
  if (tokenFile) user.token = read("tokenFile", tokenFile, "utf8").trim();
  return { cluster, user };
}

function read(field: string, path: string, encoding: BufferEncoding): string {
  try {
    return readFileSync(path, encoding);
  } catch (error) {
    throw cannotRead(`the kubeconfig's ${field} ${path}`, error);
  }
}

/** Does whatever the user's own kubeconfig asks for. A stored kubeconfig must never come here. */
export async function obtainUserAccess(entries: ContextEntries): Promise<Access> {
  const { cluster, user } = withFilesInlined(entries);
  const impersonation = impersonationOf(user);
  // Like kubectl, show no credential to a server that has no TLS.
  if (!cluster.server.startsWith("https:")) return { cluster, headers: impersonation, tls: {} };

  const trust = { ca: pemOf(cluster["certificate-authority-data"]), servername: cluster["tls-server-name"] };
  const tls = { ...trust, cert: pemOf(user["client-certificate-data"]), key: pemOf(user["client-key-data"]) };
  const authorization = authorizationOf(user);
  if (!user.exec || authorization.authorization || tls.cert) {
    const staleAt = entries.user.tokenFile ? Date.now() + REREAD_TOKEN_FILE_MS : undefined;
    return { cluster, headers: { ...authorization, ...impersonation }, tls, staleAt };
  }

  const { token, clientCertificateData, clientKeyData, expirationTimestamp } = await runExecPlugin(user.exec, cluster);
  return {
    cluster,
    headers: { ...bearer(token ?? undefined), ...impersonation },
    tls: { ...trust, cert: clientCertificateData ?? undefined, key: clientKeyData ?? undefined },
    staleAt: expirationTimestamp ? Date.parse(expirationTimestamp) : undefined,
  };
}

function authorizationOf({
  token,
  username,
  password = "",
  "auth-provider": provider,
}: UserEntry): Record<string, string> {
  if (token) return bearer(token);
  if (username) return { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}` };
  if (!provider) return {};
  if (provider.name !== "oidc") {
    throw new Error(`kubectl has dropped the auth-provider "${provider.name}"; use its credential plugin instead`);
  }
  const idToken = String(provider.config?.["id-token"] ?? "");
  // A refresh may spend the refresh token, and its successor would have to be written into the user's kubeconfig.
  if ((tokenExpiry(idToken)?.getTime() ?? 0) <= Date.now()) {
    throw new Error("the kubeconfig's OIDC id-token has expired; any kubectl command renews it");
  }
  return bearer(idToken);
}

function bearer(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token.trim()}` } : {};
}

function impersonationOf(user: UserEntry): Access["headers"] {
  if (!user.as) return {};
  const extras = Object.entries(user["as-user-extra"] ?? {});
  return {
    "impersonate-user": user.as,
    ...(user["as-uid"] && { "impersonate-uid": user["as-uid"] }),
    ...(user["as-groups"]?.length ? { "impersonate-group": user["as-groups"] } : {}),
    ...Object.fromEntries(extras.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values])),
  };
}
