import { createHash, createHmac } from "node:crypto";

const PARAMETERS =
  /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const hmac = (key, text) => createHmac("sha256", key).update(text).digest();

/**
 * Checks a token as aws-iam-authenticator and STS do between them, with a signature worked out from the SigV4
 * specification and not by the SDK. Gives who signed it, or nothing.
 */
export function verifyEksToken(token, cluster, secretOf) {
  const encoded = /^k8s-aws-v1\.([\w-]+)$/.exec(token)?.[1];
  if (!encoded) return undefined;
  const { host, searchParams: query } = new URL(Buffer.from(encoded, "base64url").toString());
  if (![...query.keys()].every((name) => PARAMETERS.test(name))) return undefined;
  if (query.get("Action") !== "GetCallerIdentity" || query.get("X-Amz-SignedHeaders") !== "host;x-k8s-aws-id")
    return undefined;

  const signature = query.get("X-Amz-Signature");
  query.delete("X-Amz-Signature");
  query.sort();
  const [accessKeyId, ...scope] = query.get("X-Amz-Credential").split("/");
  const headers = `host:${host}\nx-k8s-aws-id:${cluster}\n`;
  const request = ["GET", "/", query, headers, "host;x-k8s-aws-id", sha256("")].join("\n");
  const signed = ["AWS4-HMAC-SHA256", query.get("X-Amz-Date"), scope.join("/"), sha256(request)].join("\n");
  const expected = [...scope, signed].reduce(hmac, `AWS4${secretOf(accessKeyId)}`).toString("hex");
  return signature === expected ? { accessKeyId, host, sessionToken: query.get("X-Amz-Security-Token") } : undefined;
}

export const ROLE_KEYS = { AccessKeyId: "ASIAROLE", SecretAccessKey: "role-secret", SessionToken: "a+b/c=" };

export function assumeRoleReply(expiration) {
  const fields = Object.entries({ ...ROLE_KEYS, Expiration: expiration.toISOString() });
  const credentials = fields.map(([name, value]) => `<${name}>${value}</${name}>`).join("");
  return `<AssumeRoleResponse><AssumeRoleResult><Credentials>${credentials}</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
}
