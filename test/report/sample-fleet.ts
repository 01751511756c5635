const STALE = { manager: "kubectl-client-side-apply", class: "stale" };
const POD = ".spec.template.spec";

export const orphan = {
  object: { apiVersion: "apps/v1", kind: "Deployment", namespace: "billing", name: "ledger" },
  module: "ledger",
  rule: "orphaned-field",
  outcome: "planned",
  paths: [`${POD}.volumes[name="certs"]`, `${POD}.containers[name="app"].args`],
  managers: [STALE.manager],
  restartsPods: true,
  evidence: "manifest",
  message: "The running version dropped 2 fields that kubectl-client-side-apply keeps alive.",
  changes: [
    { path: `${POD}.volumes[name="certs"]`, before: '{"name":"certs","secret":{"secretName":"tls"}}', owners: [STALE] },
    { path: `${POD}.containers[name="app"].args`, before: '["--tls"]', after: "[]", owners: [] },
  ],
};

export const fight = {
  object: { apiVersion: "v1", kind: "ServiceAccount", namespace: "ingress", name: "gateway" },
  module: "gateway",
  rule: "contested-field",
  outcome: "reported",
  paths: [".imagePullSecrets"],
  managers: ["kapp", "registry-controller"],
  restartsPods: false,
  message: "kapp and registry-controller take turns to write this field.",
  advice: { kapp: "rebaseRules:\n- path: [imagePullSecrets]", argocd: "ignoreDifferences: []", flux: "ignore: []" },
};

export const blocker = {
  object: { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRoleBinding", name: "gateway" },
  module: "gateway",
  rule: "upgrade-blocker",
  outcome: "blocked",
  paths: [".roleRef"],
  managers: [],
  restartsPods: false,
  message: "The coming version changes .roleRef, which is immutable.",
};

const wave = (name, counts) => ({ name, done: 0, soaking: 0, regressed: 0, unreachable: 0, waiting: 0, ...counts });

export const haltedRollout = {
  id: "ledger@2.0.0",
  subject: "ledger 2.0.0",
  state: "halted",
  reason: "2 canaries became unhealthy after their repair",
  currentWave: 0,
  waves: [wave("canary", { done: 1, regressed: 2 }), wave("early", { waiting: 30 }), wave("rest", { waiting: 300 })],
};

export const report = (rest) => ({ title: "Production", generatedAt: "2026-03-04T05:06:07Z", findings: [], ...rest });

/** Five clusters, one in each state. */
export const smallFleet = report({
  source: "fleet",
  clusters: [
    { name: "paris", wave: "canary", labels: { region: "europe" }, checkedAt: "2026-03-04T05:00:00Z" },
    { name: "tokyo", wave: "rest", labels: { region: "asia" }, checkedAt: "2026-03-04T05:00:00Z" },
    { name: "oslo", wave: "rest", labels: { region: "europe" }, checkedAt: "2026-03-04T05:00:00Z" },
    { name: "lima", wave: "rest", unreachable: "connection refused" },
    { name: "cairo", wave: "rest" },
  ],
  findings: [
    { ...orphan, cluster: "oslo", outcome: "repaired", journalEntry: "entry-1" },
    { ...orphan, cluster: "paris", heldBack: "the rollout is halted" },
    { ...orphan, cluster: "tokyo" },
    { ...fight, cluster: "paris" },
    { ...blocker, cluster: "tokyo" },
  ],
  rollouts: [haltedRollout],
  warnings: ["Writes are paused."],
});

/** Ten findings on each cluster, from ten causes. */
export function largeFleet(size) {
  const names = Array.from({ length: size }, (_, index) => `cluster-${String(index).padStart(4, "0")}`);
  const findingsOf = (cluster, index) =>
    Array.from({ length: 10 }, (_, cause) => ({
      ...orphan,
      cluster,
      module: `module-${cause}`,
      object: { ...orphan.object, name: `service-${cause}` },
      ...(index % 4 === 0 ? { outcome: "repaired", journalEntry: `entry-${index}-${cause}` } : {}),
    }));
  const clusters = names.map((name) => ({ name, wave: "rest", checkedAt: "2026-03-04T05:00:00Z" }));
  return report({ source: "fleet", clusters, findings: names.flatMap(findingsOf) });
}
