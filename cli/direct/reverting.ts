// An edit is only reported. Its command has to name the repairs that `--revert-edits` would make, and tell their risks.
import { groupBy } from "../../shared/basics/collections.ts";
import { runPass } from "../../shared/engine/pass.ts";
import { type PassRequest, targetOf } from "../../shared/engine/pass-request.ts";
import { NO_WRITES } from "../../shared/engine/ports.ts";
import { identityOf } from "../../shared/fields/object.ts";
import type { Finding } from "../../shared/ownership/finding.ts";
import { isHeld } from "../terminal/finding-groups.ts";
import type { ShownFinding } from "../terminal/shown-finding.ts";

const isEdit = ({ reason }: Finding): boolean => reason === "needs-revert-edits";
const subjectOf = ({ object }: Finding): string => identityOf(object);

export async function withReverts(request: PassRequest, findings: Finding[]): Promise<ShownFinding[]> {
  const edited = [...groupBy(findings.filter(isEdit), subjectOf).values()];
  if (edited.length === 0 || request.wrapUp?.aborted) return findings;
  const { accepts: _accepts, selects: _selects, onFinding: _onFinding, onProgress: _onProgress, ...rest } = request;
  const reverting = await runPass({
    ...rest,
    ...NO_WRITES,
    policy: { ...request.policy, revertEdits: true },
    scope: { of: "objects", targets: edited.map(([{ object }]) => targetOf(object)) },
  });
  const bySubject = groupBy(reverting.findings, subjectOf);
  return findings.map((finding) =>
    isEdit(finding) ? revertedBy(bySubject.get(subjectOf(finding)) ?? [], finding) : finding,
  );
}

/** One edit may come apart into a safe repair and a held one, or turn out to have none. */
function revertedBy(candidates: Finding[], edit: Finding): ShownFinding {
  const same = candidates.filter(
    ({ rule, paths }) => rule === edit.rule && paths.some((path) => edit.paths.includes(path)),
  );
  const repairs = same.filter((each) => each.outcome === "planned" || isHeld(each));
  const [other] = same;
  if (repairs.length === 0) return other?.reason ? { ...edit, reason: other.reason, message: other.message } : edit;
  const risks = repairs.flatMap((each) => each.risks ?? []);
  return { ...edit, repairs, ...(risks.length > 0 && { risks }) };
}
