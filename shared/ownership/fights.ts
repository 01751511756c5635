// Fights in a stream of writes. A forced apply gets no 409, and the loser may vanish from managedFields, so taking
// turns proves nothing: a field must be seen to change hands, or the live object must bear it out.
import { difference, type FieldSet, fromFieldsV1, has, leavesOf, NO_FIELDS, setOf, unionOf } from "./field-set.ts";
import type { ManagedFieldsEntry } from "./object.ts";
import type { ObservedWrite } from "./observed-write.ts";
import { namesOf, OWN_MANAGER, ofClass, timeOf } from "./owners.ts";
import { isItem, type Path } from "./path.ts";
import type { Subject } from "./subject.ts";
import { isKeyField } from "./tree.ts";

/** Fewer writes than this are an edit or two. */
const MIN_ROUNDS = 3;

export interface Fight {
  rival: string;
  opponents: string[];
  rounds: number;
  paths: Path[];
  /** False if the events had no bodies, and `paths` are only the candidates. */
  isExact: boolean;
}

export function findFights(subject: Subject, allWrites: readonly ObservedWrite[]): Fight[] {
  const createdAt = Date.parse(subject.object.metadata.creationTimestamp ?? "") || 0;
  const writes = allWrites.filter(
    ({ manager, subresource, at }) =>
      manager !== OWN_MANAGER && subresource !== "status" && Date.parse(at) >= createdAt,
  );
  const appliers = namesOf(ofClass(subject.owners, "applier"));
  const rivals = new Set(writes.map((write) => write.manager).filter((manager) => !appliers.includes(manager)));
  const fights = [...rivals].flatMap((rival) => {
    const own = writes.filter((write) => write.manager === rival);
    if (own.length < MIN_ROUNDS) return [];
    const fight = own.every((write) => write.managedFields)
      ? seenInBodies(subject, writes, rival)
      : borneOut(subject, own);
    return fight && fight.paths.length > 0 ? [{ rival, rounds: own.length, opponents: appliers, ...fight }] : [];
  });
  // Two controllers that fight each other are one fight.
  return fights.filter(
    ({ rival, opponents }) => !fights.some((other) => other.rival < rival && opponents.includes(other.rival)),
  );
}

type Sighting = Pick<Fight, "paths" | "isExact"> & Partial<Pick<Fight, "opponents">>;

function heldBy(entries: readonly ManagedFieldsEntry[] | undefined, ...managers: string[]): FieldSet {
  const own = (entries ?? []).filter(
    ({ manager = "", subresource }) => managers.includes(manager) && subresource !== "status",
  );
  return unionOf(own.map((entry) => fromFieldsV1(entry.fieldsV1)));
}

function seenInBodies(subject: Subject, writes: readonly ObservedWrite[], rival: string): Sighting | undefined {
  const seen = writes.filter((write) => write.managedFields);
  const losses = seen.slice(1).flatMap((write, index) => {
    const earlier = seen[index] as ObservedWrite;
    if (write.manager === earlier.manager || ![write.manager, earlier.manager].includes(rival)) return [];
    const lost = difference(
      heldBy(earlier.managedFields, earlier.manager),
      heldBy(write.managedFields, earlier.manager),
    );
    return [{ lost, opponent: write.manager === rival ? earlier.manager : write.manager }];
  });
  const lossesOf = (path: Path): typeof losses => losses.filter(({ lost }) => has(lost, path));
  const paths = leavesOf(unionOf(losses.map(({ lost }) => lost))).filter(
    (path) => lossesOf(path).length >= MIN_ROUNDS - 1,
  );
  if (paths.length > 0) {
    const opponents = [...new Set(paths.flatMap(lossesOf).map((loss) => loss.opponent))];
    return { paths: wholeItems(paths), opponents, isExact: true };
  }
  // With every turn on record, no loss means peace. A stream that drops the applier's turns shows them only here.
  if (losses.length >= MIN_ROUNDS) return undefined;
  const own = seen.filter((write) => write.manager === rival);
  const heldOften = leavesOf(heldBy(own.at(-1)?.managedFields, rival)).filter(
    (path) => own.filter((write) => has(heldBy(write.managedFields, rival), path)).length >= MIN_ROUNDS,
  );
  const lostNow = leavesOf(difference(setOf(heldOften), heldBy(subject.object.metadata.managedFields, rival)));
  return lostNow.length > 0 ? { paths: wholeItems(lostNow), isExact: true } : borneOut(subject, own);
}

/** An entry's time moves only when its manager changes something, which a peaceful applier's re-apply does not. */
function borneOut({ object, applier, applied }: Subject, own: readonly ObservedWrite[]): Sighting | undefined {
  if (!applier) return undefined;
  const secondOf = (write: ObservedWrite | undefined): number => Math.floor(Date.parse(write?.at ?? "") / 1000) * 1000;
  const changedAt = timeOf(applier.entry);
  const held = heldBy(object.metadata.managedFields, own[0]?.manager ?? "");
  const contestable = (set: FieldSet): Path[] => wholeItems(leavesOf(set).filter((path) => path[0] !== "f:status"));

  const hasVanished = held === NO_FIELDS;
  if (hasVanished)
    return changedAt >= secondOf(own.at(-1)) ? { paths: contestable(applied), isExact: false } : undefined;
  // The rival wrote last, and the applier had to change the object just before that, well into the exchange.
  const wasTakenBack =
    changedAt > secondOf(own[0]) && changedAt >= secondOf(own.at(-2)) && changedAt <= secondOf(own.at(-1));
  return wasTakenBack ? { paths: contestable(difference(held, applied)), isExact: false } : undefined;
}

/** A list item whose key changes hands is itself what is contested. */
function wholeItems(paths: readonly Path[]): Path[] {
  const items = setOf(paths.filter(isKeyField).map((path) => path.slice(0, -1)));
  const cut = (path: Path): Path => {
    const depth = path.findLastIndex((step, index) => isItem(step) && has(items, path.slice(0, index + 1)));
    return depth < 0 ? path : path.slice(0, depth + 1);
  };
  return leavesOf(setOf(paths.map(cut)));
}
