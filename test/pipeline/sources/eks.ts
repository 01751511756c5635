// What stands behind an EKS cluster: STS, and the authenticator that its API server asks about each token.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { scratchFolder } from "../../../dev/processes.ts";
import { kubeconfigText, serve } from "../../support/loopback.ts";
import { verifyEksToken } from "../../unit/credentials/eks-authenticator.ts";

export async function startEks(cluster, stackOf) {
  const roleKeys = new Map();
  // Passes AssumeRole on to the local stack, which checks the function's rights, and notes the keys that come back.
  const sts = await serve(async (request, response) => {
    const { authorization, "content-type": type } = request.headers;
    const call = { method: "POST", headers: { authorization, "content-type": type }, body: await buffer(request) };
    const answer = await fetch(stackOf().clientConfig.endpoint, call);
    const text = await answer.text();
    const [id, secret] = ["AccessKeyId", "SecretAccessKey"].map((name) => text.match(`<${name}>(.*?)<`)?.[1]);
    roleKeys.set(id, secret);
    response.writeHead(answer.status).end(text);
  });

  const authenticator = await serve(async (request, response) => {
    const review = await json(request);
    const ownSecret = stackOf().environmentOf("remediate").AWS_SECRET_ACCESS_KEY;
    const signer = verifyEksToken(review.spec.token, cluster, (id) => roleKeys.get(id) ?? ownSecret);
    const user = {
      username: roleKeys.has(signer?.accessKeyId) ? "assumed-role" : "function",
      groups: ["system:masters"],
    };
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ ...review, status: signer ? { authenticated: true, user } : { authenticated: false } }),
    );
  });
  const config = join(scratchFolder("eks"), "authenticator.kubeconfig");
  writeFileSync(config, kubeconfigText({ server: authenticator.url }, {}));

  return {
    stsUrl: sts.url,
    flags: [`--authentication-token-webhook-config-file=${config}`, "--authentication-token-webhook-version=v1"],
    stop() {
      sts.stop();
      authenticator.stop();
    },
  };
}
