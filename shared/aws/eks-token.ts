import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import { SignatureV4 } from "@smithy/signature-v4";
import type { EksIdentity } from "../formats/eks-identity.ts";
import { InputError } from "../formats/input-error.ts";
import { clientConfig } from "./client-config.ts";

const MINUTE_MS = 60_000;
/** EKS accepts a token for 15 minutes, whatever X-Amz-Expires says. */
const TOKEN_LIFE_MS = 14 * MINUTE_MS;

interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  expiration?: Date | undefined;
}

const clients = new Map<string | undefined, STSClient>();

/** What `aws eks get-token` prints: a presigned GetCallerIdentity request, which the cluster sends on to STS. */
export async function mintEksToken(identity: EksIdentity): Promise<{ token: string; expiresAt: Date }> {
  const sts = clientFor(identity.region);
  const region = await sts.config.region();
  const credentials = identity.roleArn ? await assumeRole(sts, identity.roleArn) : await sts.config.credentials();
  const { hostname } = sts.config.endpointProvider({ Region: region, UseFIPS: false, UseDualStack: false }).url;

  const signingDate = new Date();
  const signer = new SignatureV4({ service: "sts", region, credentials, sha256: sts.config.sha256 });
  const { query = {} } = await signer.presign(
    {
      method: "GET",
      protocol: "https:",
      hostname,
      path: "/",
      query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
      // Signed but not in the URL: the cluster adds its own name, so the token is good for no other.
      headers: { host: hostname, "x-k8s-aws-id": identity.cluster },
    },
    { expiresIn: 60, signingDate },
  );
  const parameters = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  const url = `https://${hostname}/?${parameters.join("&")}`;

  const credentialsEnd = (credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY) - MINUTE_MS;
  return {
    token: `k8s-aws-v1.${Buffer.from(url).toString("base64url")}`,
    expiresAt: new Date(Math.min(signingDate.getTime() + TOKEN_LIFE_MS, credentialsEnd)),
  };
}

function clientFor(region: string | undefined): STSClient {
  const client = clients.get(region) ?? new STSClient({ ...clientConfig(5), region });
  clients.set(region, client);
  return client;
}

async function assumeRole(sts: STSClient, roleArn: string): Promise<Credentials> {
  // The session name can be part of the Kubernetes user name, by which the fleet knows its own writes.
  const request = new AssumeRoleCommand({ RoleArn: roleArn, RoleSessionName: "fieldwarden", DurationSeconds: 900 });
  const { Credentials: granted } = await sts.send(request).catch((error: Error) => {
    if (error.name !== "AccessDenied") throw error;
    throw new InputError("refused", `cannot assume ${roleArn}: ${error.message}`);
  });
  if (!granted?.AccessKeyId || !granted.SecretAccessKey) throw new Error(`STS gave no credentials for ${roleArn}`);
  return {
    accessKeyId: granted.AccessKeyId,
    secretAccessKey: granted.SecretAccessKey,
    sessionToken: granted.SessionToken,
    expiration: granted.Expiration,
  };
}
