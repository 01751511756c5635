// Which repairs a pass makes: the safe ones and the accepted ones, unless the request leaves them out.

import type { Finding } from "../ownership/finding.ts";
import type { LiveObject } from "../ownership/live-object.ts";
import { exceptionFor, withException } from "../ownership/policy/policy-exceptions.ts";
import { releaseOf } from "./desired/surroundings.ts";
import { withId } from "./findings.ts";
import type { PassContext } from "./pass-context.ts";
import type { PassRequest } from "./pass-request.ts";

export type Choosing = Pick<PassRequest, "accepts" | "selects" | "itemises">;

export interface Choice {
  /** A held one that has been accepted is now planned. */
  finding: Finding;
  isChosen: boolean;
}

export async function choose({ accepts, selects }: Choosing, finding: Finding): Promise<Choice> {
  const isAllowed = finding.outcome === "planned" || (finding.reason === "held" && (await accepts?.(finding)));
  if (!isAllowed) return { finding, isChosen: false };
  const planned: Finding = { ...finding, outcome: "planned", reason: "not-made" };
  return { finding: planned, isChosen: (await selects?.(planned)) ?? true };
}

/** Gives a finding that no preview has described its release and its id. */
export async function identified(context: PassContext, live: LiveObject, finding: Finding): Promise<Finding> {
  if (finding.id) return finding;
  const release = await releaseOf(context, live);
  const named = withId({ ...finding, release }, live.object);
  return withException(named, exceptionFor(context.request.policy, named));
}
