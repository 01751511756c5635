import { setOf } from "../../fields/field-set.ts";
import type { Rule } from "../diagnosis.ts";
import { holdersOf, namesOf } from "../owners.ts";

/** The object here is a release's record, which keeps it from being upgraded, or lists an object that is to move. */
export const recordEdit: Rule = ({ owners }, { record }) => {
  if (!record) return [];
  const paths = record.edits.map(({ path }) => path);
  const [writer] = paths.flatMap((path) => holdersOf(owners, path));
  const grant = writer && { to: writer.entry, fields: setOf(paths) };
  return [
    {
      rule: record.rule,
      paths,
      managers: namesOf(writer ? [writer] : []),
      message: record.message,
      remedy: { edits: record.edits, grant },
    },
  ];
};
