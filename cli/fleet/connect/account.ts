import { textAt } from "../../../shared/basics/json.ts";
import { ApiError } from "../../../shared/cluster/kube-api.ts";
import { MIB } from "../../../shared/formats/limits.ts";
import { KubeClient } from "../../../shared/kube/client.ts";
import { entriesOf, kubeconfigFrom, kubeconfigOf } from "../../../shared/kube/credentials/kubeconfig.ts";
import type { UserKubeconfig } from "../../../shared/kube/credentials/user-kubeconfig.ts";
import { readInput } from "../../input/read-input.ts";
import { ACCOUNT } from "./rbac.ts";

/** A kubeconfig for the service account that `fleet connect` prints. The user's own credential is not in it. */
export async function accountKubeconfig(config: UserKubeconfig, context: string, seconds: number): Promise<string> {
  const { cluster } = entriesOf(kubeconfigFrom(JSON.parse(config.extract(context)), context), "default");
  const { "certificate-authority": file, ...place } = cluster;
  if (file) place["certificate-authority-data"] ??= (await readInput(file, MIB)).toString("base64");
  return JSON.stringify(
    kubeconfigOf({ cluster: place, user: { token: await requestToken(config, context, seconds) } }),
  );
}

async function requestToken(
  config: UserKubeconfig,
  context: string,
  expirationSeconds: number,
): Promise<string | undefined> {
  const { namespace, name } = ACCOUNT;
  const request = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec: { expirationSeconds } };
  const connection = config.connect(context);
  try {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    return textAt(await new KubeClient(connection).send("POST", path, request), "status", "token");
  } catch (cause) {
    if (!(cause instanceof ApiError)) throw cause;
    const make = 'make it with "fieldwarden fleet connect --only rbac | kubectl apply -f -"';
    throw new Error(
      `cannot get a token of ${namespace}/${name} in ${context}: ${cause.status === 404 ? make : cause.message}`,
      { cause },
    );
  } finally {
    connection.close();
  }
}
