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
  deployerAdvice: "rebaseRules:\n- path: [imagePullSecrets]",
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

const release = { deployer: "helm", namespace: "billing", name: "ledger", revision: "7" };

export const held = {
  ...orphan,
  object: { apiVersion: "v1", kind: "ConfigMap", namespace: "billing", name: "settings" },
  release,
  id: "a1b2c3",
  cause: "c0ffee",
  outcome: "reported",
  reason: "held",
  restartsPods: false,
  paths: [".data.url"],
  changes: [{ path: ".data.url", before: '"https://ledger.example.com"', owners: [STALE] }],
  risks: [{ code: "in-use", message: "Deployment ledger requires this key." }],
  openedAt: "2026-03-03T09:00:00Z",
};

export const unlisted = { reason: "not-listed", count: 1, message: "Deployments may not be listed. Grant that right." };
export const strangers = { reason: "unknown-applier", count: 7, message: "Name their applier with --applier." };

function checkedCluster(name, running, rest) {
  const coverage = { checked: 100, skipped: [strangers] };
  const releases = [{ ...release, ...running }];
  return {
    name,
    wave: "rest",
    labels: { tier: "gold" },
    checkedAt: "2026-03-04T05:00:00Z",
    coverage,
    releases,
    ...rest,
  };
}

const repairedOnOslo = {
  release,
  cluster: "oslo",
  outcome: "repaired",
  journalEntry: "entry-1",
  repairedAt: "2026-03-04T04:30:00Z",
};
const regression = {
  message: "Deployment billing/ledger lost health",
  at: "2026-03-04T04:40:00Z",
  cluster: "oslo",
  journalEntries: ["entry-1"],
};

/** Releases, coverage, a held cause and a regression. */
export const busyFleet = report({
  source: "fleet",
  clusters: [
    checkedCluster("paris", { version: "2.0.0" }),
    checkedCluster("oslo", { version: "2.0.0" }, { regressions: [regression] }),
    checkedCluster("tokyo", { version: "1.0.0", upgrade: { state: "failed" } }),
    { name: "cairo", checkedAt: "2026-03-04T05:00:00Z", coverage: { checked: 0, skipped: [unlisted] } },
    { name: "lima", unreachable: "connection refused" },
  ],
  findings: [
    { ...orphan, ...repairedOnOslo, rule: "stale-owner", restartsPods: false, changes: [] },
    { ...orphan, ...repairedOnOslo },
    { ...held, cluster: "paris" },
    { ...held, cluster: "oslo" },
  ],
  causes: [{ id: held.cause, state: "needs-approval" }],
  decisions: [
    { action: "policy set", subject: "policy", details: ["~ budgets.restartsPerHour: 200 -> 50"], reason: null },
    { action: "deny", subject: held.cause, details: [], reason: "billing reads it" },
  ].map((each) => ({
    ...each,
    time: "2026-03-04T04:50:00Z",
    by: "arn:aws:sts::111122223333:assumed-role/Operator/ci",
  })),
  rollouts: [{ ...haltedRollout, regressions: [regression] }],
});

const sideEffects = [
  { object: orphan.object, path: ".spec.replicas", before: 8, after: 1, message: "The chart sets it." },
];

export const preflight = report({
  source: "fleet",
  verdict: "fail",
  clusters: [
    { name: "paris", verdict: "pass", sideEffects },
    { name: "oslo", verdict: "pass", sideEffects },
    { name: "tokyo", verdict: "fail" },
    { name: "lima", verdict: "unknown", notChecked: ["It did not answer in time."] },
  ],
  findings: [
    { ...orphan, cluster: "paris" },
    { ...orphan, cluster: "oslo" },
    { ...blocker, cluster: "tokyo", fatal: true },
  ],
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
