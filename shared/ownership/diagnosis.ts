import type { Fault } from "../appliers/releases.ts";
import type { Difference } from "../fields/diff.ts";
import type { Edit } from "../fields/edit.ts";
import { type FieldSet, NO_FIELDS } from "../fields/field-set.ts";
import type { KubeObject, ManagedFieldsEntry } from "../fields/object.ts";
import type { Path } from "../fields/path.ts";
import type { Evidence, Reason, RuleName } from "./finding.ts";
import type { LiveObject } from "./live-object.ts";
import type { ObservedWrite } from "./observed-write.ts";

/** A part of a repair that can be made, or refused by the server, without the others. */
export interface Remedy {
  edits?: Edit[];
  /** These owners give these fields up. */
  release?: { from: ManagedFieldsEntry[]; fields: FieldSet };
  /** This owner gains these fields; its entry is made if there is none. */
  grant?: { to: ManagedFieldsEntry; fields: FieldSet };
  /** Owners recorded under the first API versions are recorded under the second. */
  relabel?: { from: string[]; to: string };
  subresource?: "status" | undefined;
}

/** What a rule has found. Diagnoses that say the same become one finding. */
export interface Diagnosis {
  rule: RuleName;
  paths: Path[];
  managers: string[];
  message: string;
  evidence?: Evidence | undefined;

  deployerAdvice?: string | undefined;
  /** With none, the diagnosis is only reported. */
  remedy?: Remedy | undefined;
  /** The managers that it takes a field from, though they may be controllers. A person has to accept that. */
  overrules?: string[] | undefined;
  /** Why the remedy is only previewed. */
  withheld?: string | undefined;
  /** The code for why it is withheld, blocked or only reported. */
  reason?: Reason | undefined;
  /** Why the policy, or the mark of an undo, lets it stay. */
  exception?: string | undefined;
  /** No undo can take the remedy back, although its edits do not show that. */
  irreversible?: boolean;
  /** How the object differs from its manifest, for a diagnosis that has no remedy to show. */
  differences?: Difference[];
  /** An upgrade or a repair cannot go ahead until a person acts. */
  blocked?: boolean;
  /** It stops the coming version's upgrade. */
  fatal?: boolean;
  /** It takes part in the plan, and makes no finding. */
  silent?: boolean;
  /** What is left to do if the dry run shows that the remedy removes nothing but defaults, which come straight back. */
  ifOnlyDefaults?: Diagnosis[];
  /** Makes the remedy a mere trial: this is what to do in its place if the dry run shows that it removes something. */
  ifReal?: Diagnosis[];
}

export interface Withheld {
  reason: Reason;
  withheld: string;
}

/** One reason for which the server refuses a manifest. */
export interface StatusCause {
  path: Path;
  message: string;
}

/** A field of the live object that a manifest does not declare, and that makes the two invalid together. */
export interface Blocker {
  path: Path;
  /** Why it must stay, if it must. */
  kept?: string | undefined;
  cause: StatusCause;
  /** What has to change with it, where it must go before the upgrade. */
  coupled?: Edit[];
}

/** A field at which an apply that is not forced stops, with the entry that holds it. */
export interface Conflict {
  path: Path;
  holder: ManagedFieldsEntry;
}

/** What came of a dry run of a manifest. */
export interface DryRunApply {
  /** What the server would store, with the blockers gone. There is none while it has causes. */
  result?: KubeObject | undefined;
  blockers: Blocker[];
  /** Those that stand with every blocker gone. */
  causes: StatusCause[];
  /** For the coming version, as the server names them. Absent if only a forced apply could be tried. */
  conflicts?: Conflict[] | undefined;
}

/** What the engine has asked the cluster, so that the rules need not. */
export interface Facts {
  /** Fields that hold the value which the server would give them anyway. */
  defaults: FieldSet;
  /** Recent writes to the object, oldest first. */
  writes: ObservedWrite[];
  running?: DryRunApply | undefined;
  coming?: DryRunApply | undefined;
  /** The API versions of owners that make every apply fail. */
  outdatedVersions: string[];
  /** The fields which show that the applier's last apply was of another version than the files given as running. */
  mismatches: Path[];
  /** We may not dry-run, so `running` is only an estimate. */
  isEstimated?: boolean;
  /** For a release record: what is wrong with it, and the edits that end that. */
  record?: (Fault & { edits: Edit[] }) | undefined;
  /** Why Helm's other releases stand in the way of an adoption, if they do. */
  helmObjection?: string | undefined;
}

export const NO_FACTS: Facts = { defaults: NO_FIELDS, writes: [], outdatedVersions: [], mismatches: [] };

export type Rule = (live: LiveObject, facts: Facts) => Diagnosis[];
