import { counted } from "../../../shared/basics/words.ts";
import type { ReportDecision } from "../input.ts";
import { type Child, disclosure, element, pagedList } from "./dom.ts";
import { type Column, table } from "./table.ts";
import { formatTime } from "./times.ts";

const DETAILS_SHOWN = 3;

function renderDetails({ details }: ReportDecision): Child {
  const list = (): HTMLElement => pagedList("muted", details, (line) => [element("code", {}, line)]);
  if (details.length <= DETAILS_SHOWN) return details.length > 0 && list();
  return disclosure("muted", [counted(details.length, "change")], () => [list()], false);
}

const COLUMNS: Column<ReportDecision>[] = [
  { title: "Decision", cell: (each) => [element("strong", {}, each.action), ` ${each.subject}`, renderDetails(each)] },
  { title: "Reason", kind: "wide", cell: ({ reason }) => reason ?? undefined },
  { title: "By", kind: "wide", cell: ({ by }) => by },
  { title: "When", cell: ({ time }) => formatTime(time) },
];

/** Who decided what, the newest first. `terms` are those of the search. */
export function renderDecisionLog(decisions: ReportDecision[], terms: string[]): Child[] {
  const shown = decisions.filter(({ action, subject, by, reason, details }) => {
    const text = [action, subject, by, reason, ...details].join("\n").toLowerCase();
    return terms.every((term) => text.includes(term));
  });
  return shown.length > 0 ? table(COLUMNS, shown.toReversed()) : [];
}
