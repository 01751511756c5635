import { dig } from "../../basics/json.ts";
import { ApiError, type KubeApi } from "../../cluster/kube-api.ts";
import { NAMESPACES } from "../../cluster/resources.ts";
import type { ReviewingApi } from "../ports.ts";

/** The credential works, but it does not lead to the cluster that was registered. */
export class WrongClusterError extends Error {
  override readonly name = "WrongClusterError";
}

/** The UID of kube-system, which lasts as long as a cluster does. Throws unless it is `pinned`, if that is given. */
export async function identify(api: KubeApi, pinned: string | undefined): Promise<string> {
  const uid = (await api.get({ resource: NAMESPACES, name: "kube-system" }))?.metadata?.uid;
  if (!uid) throw new WrongClusterError("the server has no kube-system namespace");
  if (pinned === undefined || uid === pinned) return uid;
  throw new WrongClusterError(`the credential leads to another cluster: kube-system has UID ${uid}, not ${pinned}`);
}

/** The user as whom the credential authenticates. Nothing if the server will not say, as before Kubernetes 1.28. */
export async function whoAmI(api: ReviewingApi): Promise<string | undefined> {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  try {
    const answer = await api.send("POST", `/apis/${review.apiVersion}/selfsubjectreviews`, review);
    return dig(answer, "status", "userInfo", "username")?.toString();
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}
