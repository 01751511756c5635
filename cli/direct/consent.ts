// The questions before a write.

import { groupBy, partition } from "../../shared/basics/collections.ts";
import { counted } from "../../shared/basics/words.ts";
import { describeRef, identityOf } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { type Ask, converse, isYes } from "../terminal/confirm.ts";
import { startsPods, type Wording } from "../terminal/finding-details.ts";
import { isHeld } from "../terminal/finding-groups.ts";
import { renderFindings } from "../terminal/findings.ts";
import { stepsOf } from "../terminal/shown-finding.ts";
import { printable } from "../terminal/style.ts";
import type { DirectOptions } from "./options.ts";

export interface Offer {
  /** All that was found. */
  findings: Finding[];
  /** The planned and held ones that may be chosen. */
  offered: Finding[];
  verb: "Repair" | "Restore";
  wording?: Wording;
}

export const objectKeyOf = ({ cluster, object }: Finding): string => `${cluster} ${identityOf(object)}`;

/** Shows the findings, and returns those that the person wants written. A held one always takes a yes of its own. */
export async function choose(offer: Offer, options: DirectOptions): Promise<Finding[]> {
  const { findings, offered, verb, wording } = offer;
  const isOnScreen = options.output === "table" && process.stdout.isTTY;
  (isOnScreen ? console.log : console.error)(
    `${renderFindings(findings, { ...wording, stepsOf: (each) => (offered.includes(each) ? [] : stepsOf(each)) })}\n`,
  );

  const [held, planned] = partition(offered, isHeld);
  return converse(async (ask) => {
    if (planned.length === 0) {
      const answer = await ask(`Go through ${counted(held.length, "held repair")}? [y/N]`);
      return isYes(answer) ? chooseOneByOne(ask, offer) : [];
    }
    const objects = countObjects(planned);
    const heldNote = held.length > 0 ? `, also among ${counted(held.length, "held repair")}` : "";
    const choice = objects > 1 || held.length > 0 ? ` (or c to choose one by one${heldNote})` : "";
    const answer = await ask(`${cautionsOf(planned)}${verb} ${counted(objects, "object")}? [y/N]${choice}`);
    if (answer === "c") return chooseOneByOne(ask, offer);
    return isYes(answer) ? planned : [];
  });
}

/** `q` keeps the answers so far. Ctrl-C drops them. */
async function chooseOneByOne(ask: Ask, { offered, verb, wording }: Offer): Promise<Finding[]> {
  const steps = [...groupBy(offered, objectKeyOf).values()].flatMap((own) => {
    const [held, planned] = partition(own, isHeld);
    const name = printable(describeRef(own[0].object));
    return [
      ...(planned.length > 0 ? [{ findings: planned, question: `${verb} ${name}?` }] : []),
      ...held.map((each) => ({ findings: [each], question: `Accept the risks, and make this repair of ${name}?` })),
    ];
  });
  const chosen: Finding[] = [];
  for (const [index, { findings, question }] of steps.entries()) {
    console.error(`\n${renderFindings(findings, { ...wording, stepsOf: () => [] })}\n`);
    const answer = await ask(`(${index + 1}/${steps.length}) ${question} [y/N] (or q to skip the rest)`);
    if (answer === undefined) return [];
    if (answer === "q") break;
    if (isYes(answer)) chosen.push(...findings);
  }
  return chosen;
}

const countObjects = (findings: Finding[]): number => new Set(findings.map(objectKeyOf)).size;

function cautionsOf(planned: Finding[]): string {
  const restarting = countObjects(planned.filter(({ restartsPods }) => restartsPods));
  const starting = countObjects(planned.filter(startsPods));
  const irreversible = planned.filter((each) => each.irreversible).length;
  const risky = planned.filter(({ risks }) => risks?.length).length;
  return [
    restarting > 0 ? `The pods of ${counted(restarting, "workload")} will restart. ` : "",
    starting > 0 ? `The pods of ${counted(starting, "workload")} at zero replicas will start. ` : "",
    irreversible > 0 ? `${counted(irreversible, "repair")} cannot be undone. ` : "",
    risky > 0 ? `You accept the risks of ${counted(risky, "repair")}. ` : "",
  ].join("");
}
