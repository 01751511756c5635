// Which folder may import what. docs/architecture.md has the map.

/** Each of these may import itself and the ones before it. */
const PURE = ["basics/", "fields/", "kinds/", "appliers/", "ownership/", "fleet/model/"];
const upTo = (last) => PURE.slice(0, PURE.indexOf(last) + 1);

const CORE = [...PURE, "cluster/", "formats/", "engine/", "fleet/", "render/request.ts"];

/** What each folder of `shared` may import from `shared`. One that is not listed here may import nothing. */
const LAYERS = {
  ...Object.fromEntries(PURE.map((folder) => [folder, upTo(folder)])),
  "appliers/": [...upTo("appliers/"), "cluster/", "formats/"],
  // The port names the type of the permit that only the Writer has.
  "cluster/": [...upTo("kinds/"), "cluster/", "engine/writer.ts"],
  "formats/": [...PURE, "formats/"],
  "engine/": [...upTo("ownership/"), "cluster/", "formats/", "engine/"],
  "fleet/": CORE,
  "kube/": [...CORE, "kube/"],
  "aws/": [...CORE, "aws/"],
  "registry/": [...CORE, "registry/"],
  "render/": [...CORE, "kube/", "render/"],
};

const shared = (...folders) => `^shared/(${folders.join("|")})`;
const OURS = "^(shared|cli|functions|infra|dev)/";
const AWS_SDK = "(^|/)@(aws-sdk|smithy|aws-lambda-powertools)/";
const IO = { dependencyTypes: ["core"], pathNot: "^(node:)?(crypto|util|zlib)$" };

const forbid = (name, from, to) => ({ name, severity: "error", from, to });
const oneWay = (from, to) => forbid("imports-run-one-way", from, to);

export default {
  forbidden: [
    ...Object.entries(LAYERS).map(([folder, allowed]) =>
      oneWay({ path: shared(folder) }, { path: OURS, pathNot: shared(...allowed) }),
    ),
    oneWay({ path: "^shared/", pathNot: shared(...Object.keys(LAYERS)) }, { path: OURS }),
    oneWay({ path: "^functions/" }, { path: "^(cli|infra|dev)/" }),
    oneWay({ path: "^cli/" }, { path: "^(functions|infra|dev)/" }),
    forbid("engine-knows-no-helm", { path: shared("engine/") }, { path: shared("appliers/helm/") }),
    forbid("pure-code-does-no-io", { path: shared(...PURE) }, IO),
    forbid("only-its-adapter-uses-aws", { path: "^shared/", pathNot: shared("aws/") }, { path: AWS_SDK }),
    forbid("only-adapters-use-kubernetes", { path: shared(...CORE) }, { path: "(^|/)@kubernetes/" }),
    forbid("one-cluster-needs-no-aws", { path: "^cli/", pathNot: "^cli/fleet/" }, { path: [AWS_SDK, shared("aws/")] }),
  ],
  // TypeScript 7 has no API for it to parse with.
  options: { parser: "swc", doNotFollow: { path: "node_modules" }, skipAnalysisNotInRules: true },
};
