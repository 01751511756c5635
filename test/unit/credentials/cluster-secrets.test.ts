import { expect, test } from "vitest";
import { SECRET_FORMATS } from "../../../shared/kube/credentials/cluster-secrets.ts";
import { checkStoredKubeconfig } from "../../../shared/kube/credentials/stored-kubeconfig.ts";
import { base64, createAuthority } from "../../support/loopback.ts";

const authority = createAuthority();
const client = authority.issue("/CN=argocd");

function fromArgo(config, server = "https://a.gr7.eu-west-1.eks.amazonaws.com") {
  const stringData = { server, config: JSON.stringify(config) };
  return checkStoredKubeconfig(SECRET_FORMATS.argocd.kubeconfigOf({ metadata: { name: "a" }, stringData }));
}

test("Argo CD's three kinds of credential become kubeconfigs", () => {
  const tlsClientConfig = { insecure: false, caData: base64(authority.cert), serverName: "api.internal" };
  expect(fromArgo({ bearerToken: "abc", tlsClientConfig })).toMatchObject({
    user: { token: "abc" },
    cluster: { "certificate-authority-data": tlsClientConfig.caData, "tls-server-name": "api.internal" },
  });
  const certificate = { certData: base64(client.cert), keyData: base64(client.key) };
  expect(fromArgo({ tlsClientConfig: certificate }).kind).toBe("certificate");
  const roleARN = "arn:aws:iam::123456789012:role/argocd";
  expect(fromArgo({ awsAuthConfig: { clusterName: "prod", roleARN } }).eks).toEqual({
    cluster: "prod",
    region: "eu-west-1",
    roleArn: roleARN,
  });
});

test.each([
  [{ bearerToken: "a", tlsClientConfig: { insecure: true } }, "cluster.insecure-skip-tls-verify is refused"],
  [{ execProviderConfig: { command: "argocd-k8s-auth", args: ["gcp"] } }, "user.exec is refused"],
  [{ username: "a", password: "b" }, "user.username is refused"],
  [{ bearerToken: 1 }, "the Secret's config: bearerToken"],
])("%j is refused", (config, message) => {
  expect(() => fromArgo(config)).toThrow(message);
});
