// What a person can run about each failure. The fleet repairs only versions that are published, so these use the
// person's own access to the cluster, under a context of the cluster's name.
import { helm } from "../../../shared/appliers/helm/helm.ts";
import { groupOf } from "../../../shared/fields/object.ts";
import type { Finding } from "../../../shared/ownership/finding.ts";
import { shellWord } from "../../report/page/commands.ts";
import type { QuestionOptions } from "./question.ts";

export interface WayOut {
  purpose: string;
  command: string;
}

const commandOf = (...words: (string | false | undefined)[]): string =>
  words.flatMap((word) => (word ? shellWord(word) : [])).join(" ");

export function wayOut(finding: Finding, options: QuestionOptions & { isChart: boolean }): WayOut {
  const { id, cluster, release, object, rule, outcome, reason } = finding;
  const named = release?.deployer === helm.deployer ? release : undefined;
  if (object.kind === "Chart" && named) {
    const command = commandOf(
      "helm",
      "get",
      "values",
      named.name,
      `--namespace=${named.namespace}`,
      `--kube-context=${cluster}`,
    );
    return { purpose: "Change the chart or the values. To see this release's", command };
  }

  const target = `${[object.kind.toLowerCase(), groupOf(object.apiVersion)].filter(Boolean).join(".")}/${object.name}`;
  const place = (namespace: string | undefined): (string | undefined)[] => [
    `--context=${cluster}`,
    namespace && `--namespace=${namespace}`,
  ];
  if (outcome !== "planned" && reason !== "held" && reason !== "needs-revert-edits") {
    const command = commandOf("fieldwarden", "explain", target, ...place(object.namespace));
    return {
      purpose: "No repair clears it, so change the coming version or the object. To see who owns what",
      command,
    };
  }

  const home = named?.namespace ?? options.namespace ?? object.namespace;
  const isAboutRecord = rule === "stuck-release";
  const values = options.isChart ? (options.values ?? []) : [];
  const upgrade = [
    ...options.filename.map((path) => `--upgrade-to=${path}`),
    named && `--helm-release=${named.namespace}/${named.name}`,
    ...values.map((file) => `--values=${file}`),
    options.isChart && (options.reuseValues || (values.length > 0 && !options.resetValues)) && "--reuse-values",
    options.serverSide !== undefined && (options.serverSide ? "--server-side" : "--no-server-side"),
  ];
  const command = commandOf(
    "fieldwarden",
    "fix",
    // A named object is looked for in the namespace where the manifest's own are put.
    (isAboutRecord || (object.namespace ?? home) === home) && target,
    ...(isAboutRecord ? place(object.namespace) : [...place(home), ...upgrade]),
    `--only=${rule}`,
    reason === "needs-revert-edits" && "--revert-edits",
    finding.risks && id && `--accept=${id}`,
  );
  return { purpose: finding.risks ? "To clear it in spite of the risks" : "To clear it", command };
}
