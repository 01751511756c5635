import { text } from "node:stream/consumers";
import { afterAll, expect, test, vi } from "vitest";
import { mintEksToken } from "../../../shared/aws/eks-token.ts";
import { serve } from "../../support/loopback.ts";
import { assumeRoleReply, ROLE_KEYS, verifyEksToken } from "./eks-authenticator.ts";

const MINUTE_MS = 60_000;
const ROLE = "arn:aws:iam::123456789012:role/fieldwarden";
const SECRET_KEYS = { AKIAOWN: "own-secret", [ROLE_KEYS.AccessKeyId]: ROLE_KEYS.SecretAccessKey };
const secretOf = (id) => SECRET_KEYS[id];
const roleEnds = new Date(Date.now() + 5 * MINUTE_MS);
const sts = await serve(async (request, response) => {
  if (new URLSearchParams(await text(request)).get("RoleArn") === ROLE) return response.end(assumeRoleReply(roleEnds));
  const error = "<Error><Code>AccessDenied</Code><Message>not authorized</Message></Error>";
  return response.writeHead(403).end(`<ErrorResponse>${error}</ErrorResponse>`);
});

for (const [name, value] of Object.entries({
  AWS_ACCESS_KEY_ID: "AKIAOWN",
  AWS_SECRET_ACCESS_KEY: SECRET_KEYS.AKIAOWN,
  AWS_SESSION_TOKEN: undefined,
  AWS_PROFILE: undefined,
  AWS_REGION: "eu-west-1",
  AWS_ENDPOINT_URL_STS: sts.url,
  AWS_EC2_METADATA_DISABLED: "true",
})) {
  vi.stubEnv(name, value);
}
afterAll(() => sts.stop());

test.each([
  [undefined, "sts.eu-west-1.amazonaws.com"],
  ["cn-north-1", "sts.cn-north-1.amazonaws.com.cn"],
])("a token for region %s is signed for one cluster, with no request", async (region, host) => {
  const before = Date.now();
  const { token, expiresAt } = await mintEksToken({ cluster: "prod", region });
  expect(verifyEksToken(token, "prod", secretOf)).toMatchObject({ accessKeyId: "AKIAOWN", host });
  expect(verifyEksToken(token, "staging", secretOf)).toBeUndefined();
  expect(expiresAt.getTime()).toBeGreaterThanOrEqual(before + 14 * MINUTE_MS);
  expect(expiresAt.getTime()).toBeLessThanOrEqual(Date.now() + 14 * MINUTE_MS);
  expect(sts.requests).toEqual([]);
});

test("through a role, it is signed with the role's keys and ends before they do", async () => {
  const { token, expiresAt } = await mintEksToken({ cluster: "prod", roleArn: ROLE });
  const signer = { accessKeyId: ROLE_KEYS.AccessKeyId, sessionToken: ROLE_KEYS.SessionToken };
  expect(verifyEksToken(token, "prod", secretOf)).toMatchObject(signer);
  expect(expiresAt.getTime()).toBe(roleEnds.getTime() - MINUTE_MS);
});

test("a role that may not be assumed is named", async () => {
  await expect(mintEksToken({ cluster: "prod", roleArn: `${ROLE}-other` })).rejects.toMatchObject({
    name: "InputError",
    message: `cannot assume ${ROLE}-other: not authorized`,
  });
});
