import { describeRelease } from "../../../shared/appliers/release.ts";
import type { Editor, Risk } from "../../../shared/ownership/finding.ts";
import type { Diagnosis } from "../page-data.ts";
import { currentView, recordView } from "./address.ts";
import { stepsForFinding } from "./commands.ts";
import { renderDiff } from "./diff.ts";
import { badge, type Child, disclosure, element, muted, onReaderToggle, pagedList } from "./dom.ts";
import type { Report, Row } from "./model.ts";
import { snippet } from "./snippet.ts";
import { formatTime, shortTime, withReadableTimes } from "./times.ts";
import { EVIDENCE_MEANINGS, REASON_MEANINGS } from "./words.ts";

function describeEditor({ manager, user, time }: Editor): string {
  return [user ? `${user} with ${manager}` : manager, time && formatTime(time)].filter(Boolean).join(", ");
}

function whyNotRepaired({ status, heldBack, diagnosis: { reason, exception } }: Row): string | undefined {
  if (status === "denied") return "A person has denied its cause.";
  if (exception !== undefined) return `The policy excepts it: ${exception}`;
  return withReadableTimes(heldBack) ?? (reason && REASON_MEANINGS[reason]);
}

function renderFacts(row: Row): HTMLElement {
  const { diagnosis, object, release, id, openedAt, repairedAt, editors, status } = row;
  const { evidence, managers, restartsPods, irreversible, unchecked } = diagnosis;
  const isRepaired = status === "repaired";
  const revision = release?.revision ? `, revision ${release.revision}` : "";
  const facts: [string, string | false | undefined][] = [
    ["Not repaired", !isRepaired && whyNotRepaired(row)],
    ["Not checked", unchecked?.join("\n")],
    ["Evidence", evidence && `${evidence}: ${EVIDENCE_MEANINGS[evidence]}`],
    ["Edited by", editors?.map(describeEditor).join("\n")],
    ["Managers", managers.join(", ")],
    ["Pods", restartsPods && (isRepaired ? "The repair restarted its pods." : "The repair will restart its pods.")],
    ["Undo", irreversible && "This repair cannot be undone."],
    ["Release", release && describeRelease(release) + revision],
    ["Found", !isRepaired && openedAt && formatTime(openedAt)],
    ["Repaired", isRepaired && repairedAt && formatTime(repairedAt)],
    ["Type", `${object.kind}, ${object.apiVersion}`],
    ["Id", id],
  ];
  const known = facts.filter(([, value]) => value);
  return element("dl", {}, ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function renderRisks(risks: Risk[], isHeld: boolean): HTMLElement {
  const title = isHeld ? "Why this repair waits for a person" : "Risks of this repair";
  const list = pagedList("lines", risks, ({ code, message }) => [
    message,
    " ",
    element("span", { class: "tag" }, code),
  ]);
  return element("div", { class: "risks" }, element("strong", {}, title), list);
}

function renderAdvice({ deployerAdvice }: Diagnosis): HTMLElement | false {
  return deployerAdvice ? element("div", { class: "advice" }, snippet("For its deployer", deployerAdvice)) : false;
}

function renderBody(row: Row, report: Report): Child[] {
  const { message, risks = [] } = row.diagnosis;
  return [
    element("p", { class: "message" }, message),
    risks.length > 0 && renderRisks(risks, row.status === "held"),
    renderDiff(row.diagnosis),
    renderFacts(row),
    renderAdvice(row.diagnosis),
    ...stepsForFinding(row, report).map(({ purpose, command }) => snippet(purpose, command)),
  ];
}

export function renderFinding(row: Row, report: Report, open: boolean): HTMLElement {
  const { key, cluster, object, heldBack, status } = row;
  const time = status === "repaired" ? row.repairedAt : row.openedAt;
  const summary = [
    element("span", { class: "cluster-name" }, cluster.name),
    element("span", { class: "object-name" }, object.namespace && muted(`${object.namespace}/`), object.name),
    heldBack && element("span", { class: "muted held-back" }, withReadableTimes(heldBack)),
    time && shortTime(time),
    badge(status, status),
  ];
  const details = disclosure("finding", summary, () => renderBody(row, report), open);
  details.dataset.key = key;
  return onReaderToggle(details, (opens) => {
    const view = currentView();
    if (opens || view.finding === key) recordView({ ...view, finding: opens ? key : "" }, { replace: !opens });
  });
}
