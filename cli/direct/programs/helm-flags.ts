// Every flag of `helm upgrade`, in Helm 3 and 4. A test compares this with their `--help`.
import type { FlagTable } from "./flags.ts";

export const HELM_FLAGS: FlagTable = {
  // Which chart it is. Helm fetches it.
  chart: [
    ...["version=", "devel", "repo=", "verify", "keyring=", "username=", "password=*", "pass-credentials"],
    ...["ca-file=", "cert-file=", "key-file=", "insecure-skip-tls-verify", "plain-http"],
    ...["registry-config=", "repository-cache=", "repository-config=", "content-cache="],
  ],
  // What it is rendered with. Helm renders it.
  rendering: [
    ...["values,f=", "set=*", "set-string=*", "set-json=*", "set-literal=*", "set-file="],
    ...["post-renderer=", "post-renderer-args=", "dependency-update", "enable-dns", "skip-schema-validation"],
  ],
  reuse: ["reuse-values", "reset-values", "reset-then-reuse-values"],
  cluster: [
    ...["namespace,n=", "kubeconfig=", "kube-context=", "kube-as-user=", "kube-as-group=", "kube-token=*"],
    ...["kube-apiserver=", "kube-ca-file=", "kube-insecure-skip-tls-verify", "kube-tls-server-name="],
  ],
  modelled: [
    ...["install,i", "create-namespace", "server-side=", "force", "force-replace", "force-conflicts"],
    ...["take-ownership", "no-hooks", "skip-crds", "disable-openapi-validation", "history-max="],
  ],
  // On whether the requests go through. Helm still gets them, and refuses a bad value.
  noEffect: [
    ...["wait", "wait-for-jobs", "timeout=", "atomic", "rollback-on-failure", "cleanup-on-fail"],
    ...["description=", "labels,l=", "render-subchart-notes", "burst-limit=", "qps="],
    ...["hide-notes", "color=", "colour="],
  ],
  // The command is judged as without these, and Helm does not get them.
  printing: ["dry-run~none|client|server|true|false", "output,o=~table|json|yaml", "hide-secret", "debug~true|false"],
  notModelled: ["help,h", "recreate-pods"],
};
