import type { Advice } from "../../../shared/ownership/finding.ts";
import { stepsForFinding } from "./commands.ts";
import { renderDiff } from "./diff.ts";
import { badge, type Child, disclosure, element } from "./dom.ts";
import type { Report, Row } from "./model.ts";
import { snippet } from "./snippet.ts";
import { EVIDENCE_MEANINGS } from "./words.ts";

function renderFacts({ diagnosis, object }: Row): HTMLElement {
  const { evidence, managers, heldBack, restartsPods, irreversible, outcome } = diagnosis;
  const restart = outcome === "repaired" ? "The repair restarted its pods." : "The repair will restart its pods.";
  const facts: [string, string | false | undefined][] = [
    ["Held back", heldBack],
    ["Evidence", evidence && `${evidence}: ${EVIDENCE_MEANINGS[evidence]}`],
    ["Managers", managers.join(", ")],
    ["Pods", restartsPods && restart],
    ["Undo", irreversible && "This repair cannot be undone."],
    ["Type", `${object.kind}, ${object.apiVersion}`],
  ];
  const known = facts.filter(([, value]) => value);
  return element("dl", {}, ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function renderAdvice({ kapp, argocd, flux }: Advice): HTMLElement {
  const snippets = [snippet("For kapp", kapp), snippet("For Argo CD", argocd), snippet("For Flux", flux)];
  return element("div", { class: "side-by-side advice" }, ...snippets);
}

function renderBody(row: Row, report: Report): Child[] {
  const { message, advice } = row.diagnosis;
  return [
    element("p", { class: "message" }, message),
    renderDiff(row.diagnosis),
    renderFacts(row),
    advice && renderAdvice(advice),
    ...stepsForFinding(row, report).map(({ purpose, command }) => snippet(purpose, command)),
  ];
}

export function renderFinding(row: Row, report: Report, open: boolean): HTMLElement {
  const { cluster, object, diagnosis } = row;
  const summary = [
    element("span", { class: "cluster-name" }, cluster.name),
    element(
      "span",
      { class: "object-name" },
      object.namespace && element("span", { class: "muted" }, `${object.namespace}/`),
      object.name,
    ),
    element("span", { class: "muted held" }, diagnosis.heldBack),
    badge(diagnosis.outcome, diagnosis.outcome),
  ];
  return disclosure("finding", summary, () => renderBody(row, report), open);
}
