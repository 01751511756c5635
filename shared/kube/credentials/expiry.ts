import { X509Certificate } from "node:crypto";

/** When a token ends, if it is a JWT that says so. The signature is the server's business. */
export function tokenExpiry(token: string): Date | undefined {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
    const expiry = new Date(typeof exp === "number" ? exp * 1000 : Number.NaN);
    return Number.isNaN(expiry.getTime()) ? undefined : expiry;
  } catch {
    return undefined;
  }
}

export function certificateExpiry(pem: string): Date {
  return new Date(new X509Certificate(pem).validTo);
}
