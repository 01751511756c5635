import { listed } from "../../basics/words.ts";
import type { Rule } from "../diagnosis.ts";
import { otherDeployersOf } from "../live-object.ts";

/** An object that two live releases deploy. */
export const sharedObject: Rule = (live) => {
  const others = otherDeployersOf(live);
  if (others.length === 0) return [];
  const managers = [live.applier ?? [], live.rivals].flat().map(({ entry }) => entry.manager ?? "");
  const mark = live.applier?.profile.keepMark;
  const spare = mark
    ? `, after giving it the annotation ${mark.key}=${mark.value} there, so that this does not delete it`
    : "";
  const message = `This is also deployed by ${listed(others)}, so each may undo the other's changes or delete it. Take it out of one of them${spare}.`;
  return [{ rule: "shared-object", paths: [[]], managers, message }];
};
