import Table from "cli-table3";
import { colours } from "./style.ts";

const BORDERS = ["top", "bottom", "left", "right", "mid"].flatMap((side) =>
  ["", "-mid", "-left", "-right"].map((corner) => [side + corner, ""]),
);

/** Borderless columns, as kubectl prints them. Cells may be coloured, so pass outside text through `printable`. */
export function renderTable(head: string[], rows: (string | number)[][]): string {
  const table = new Table({
    head: head.map((title) => colours.bold(title)),
    chars: { ...Object.fromEntries(BORDERS), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0, compact: true },
  });
  for (const row of rows) table.push(row);
  return table.toString().replace(/ +$/gm, "");
}
