// Finds fights in a stream of writes. Two managers that write in turn may each keep to their own fields, and a forced
// apply gets no 409. So a field must be seen to change owners, in the events or in the live object's managedFields.

import { distinct } from "../basics/collections.ts";
import { timeOf } from "../fields/entries.ts";
import {
  difference,
  type FieldSet,
  fromFieldsV1,
  has,
  isEmpty,
  leavesOf,
  setOf,
  touches,
  unionOf,
} from "../fields/field-set.ts";
import { declares } from "../fields/manifest.ts";
import type { ManagedFieldsEntry } from "../fields/object.ts";
import { isItem, type Path } from "../fields/path.ts";
import { isKeyField } from "../fields/tree.ts";
import type { LiveObject } from "./live-object.ts";
import type { ObservedWrite } from "./observed-write.ts";
import { isStaleName, namesOf, OWN_MANAGER, ofClass } from "./owners.ts";
import { REPLICAS } from "./policy/protected.ts";
import { applierNames } from "./suspicion.ts";

/** Fewer writes than this are an edit or two. */
const MIN_ROUNDS = 3;

export interface Fight {
  rival: string;
  opponents: string[];
  paths: Path[];
  /** False if the events had no bodies, and `paths` are only the candidates. */
  isExact: boolean;
}

type Trace = Pick<Fight, "paths" | "isExact"> & Partial<Pick<Fight, "opponents">>;

/** One rival's side of an object's recent history. */
interface Exchange {
  live: LiveObject;
  rival: string;
  writes: ObservedWrite[];
  own: ObservedWrite[];
  answers: ObservedWrite[];
}

export function findFights(live: LiveObject, allWrites: readonly ObservedWrite[]): Fight[] {
  const createdAt = Date.parse(live.object.metadata.creationTimestamp ?? "") || 0;
  const writes = allWrites.filter(
    ({ manager, subresource, at }) =>
      manager !== OWN_MANAGER && subresource !== "status" && Date.parse(at) >= createdAt,
  );
  const isApplier = ({ manager }: ObservedWrite): boolean =>
    manager === live.applier?.manager || applierNames(live.options.policy).includes(manager);
  const answers = writes.filter(isApplier);
  const appliers = [
    ...new Set([...namesOf(ofClass(live.owners, "applier")), ...answers.map(({ manager }) => manager)]),
  ];
  if (appliers.length === 0) return [];

  const rivals = new Set(writes.filter((write) => !isApplier(write)).map(({ manager }) => manager));
  const fights = [...rivals].flatMap((rival) => {
    const exchange = { live, rival, writes, answers, own: writes.filter(({ manager }) => manager === rival) };
    const sighting = exchange.own.length < MIN_ROUNDS ? undefined : (changingHands(exchange) ?? inferred(exchange));
    return sighting?.paths.length ? [{ rival, opponents: appliers, ...sighting }] : [];
  });
  // Two controllers that fight each other are one fight.
  return fights.filter(
    ({ rival, opponents }) => !fights.some((other) => other.rival < rival && opponents.includes(other.rival)),
  );
}

function heldBy(entries: readonly ManagedFieldsEntry[] | undefined, manager: string): FieldSet {
  const own = (entries ?? []).filter((entry) => entry.manager === manager && entry.subresource !== "status");
  return unionOf(own.map((entry) => fromFieldsV1(entry.fieldsV1)));
}

/**
 * An event with a body shows which fields the previous writer lost by it. Returns no paths if the writers do not
 * conflict, and undefined if too few events have bodies to tell.
 */
function changingHands({ writes, rival }: Exchange): Trace | undefined {
  const seen = writes.filter((write) => write.managedFields && !write.subresource);
  const turns = seen.slice(1).flatMap((write, index) => {
    const earlier = seen[index] as ObservedWrite;
    if (write.manager === earlier.manager || ![write.manager, earlier.manager].includes(rival)) return [];
    const lost = difference(
      heldBy(earlier.managedFields, earlier.manager),
      heldBy(write.managedFields, earlier.manager),
    );
    return [
      { lost: setOf(wholeItems(leavesOf(lost))), opponent: write.manager === rival ? earlier.manager : write.manager },
    ];
  });
  const lossesAt = (path: Path): typeof turns => turns.filter(({ lost }) => touches(lost, path));
  const isLostOften = (path: Path): boolean => lossesAt(path).length >= MIN_ROUNDS - 1;
  // A controller may answer each time with a new item, such as a fresh token: then the list is what is contested.
  const contested = leavesOf(unionOf(turns.map(({ lost }) => lost)))
    .map((path) => (isLostOften(path) || !isItem(path.at(-1)) ? path : path.slice(0, -1)))
    .filter(isLostOften);
  if (contested.length === 0 && turns.length < MIN_ROUNDS) return undefined;
  const paths = leavesOf(setOf(contested));
  return { paths, opponents: distinct(paths.flatMap(lossesAt).map(({ opponent }) => opponent)), isExact: true };
}

/** For events with no bodies, and for a stream that drops the applier's re-applies as noise. */
function inferred(exchange: Exchange): Trace | undefined {
  const { live, rival, writes, own, answers } = exchange;
  const turns = writes.filter((write) => own.includes(write) || answers.includes(write));
  const comebacks = turns.filter(
    (write, index) => own.includes(write) && answers.includes(turns[index - 1] as ObservedWrite),
  );
  const mayBeTakingTurns =
    answers.length > 0 ? comebacks.length >= MIN_ROUNDS - 1 : !isStaleName(live.options.policy, rival);
  if (!mayBeTakingTurns) return undefined;

  const held = heldBy(live.object.metadata.managedFields, rival);
  if (own.every(({ subresource }) => subresource === "scale")) {
    const last = answers.at(-1);
    const wasApplied = last?.managedFields
      ? has(heldBy(last.managedFields, last.manager), REPLICAS)
      : has(held, REPLICAS) && wasTakenBack(exchange);
    return has(live.applied, REPLICAS) || wasApplied ? { paths: [REPLICAS], isExact: true } : undefined;
  }
  const heldOften = leavesOf(heldBy(own.at(-1)?.managedFields, rival)).filter(
    (path) => own.filter((write) => has(heldBy(write.managedFields, rival), path)).length >= MIN_ROUNDS,
  );
  const lostNow = leavesOf(difference(setOf(heldOften), held));
  return lostNow.length > 0 ? { paths: wholeItems(lostNow), isExact: true } : borneOut(exchange, held);
}

/** The fields that may be contested, judged by the live object's owners alone. */
function borneOut(exchange: Exchange, held: FieldSet): Trace | undefined {
  const { applier, applied, current } = exchange.live;
  const among = (set: FieldSet): Trace => ({
    paths: wholeItems(leavesOf(set).filter((path) => path[0] !== "f:status")),
    isExact: false,
  });
  // One side has vanished: all that it held is the other's now.
  if (!applier) return among(held);
  if (isEmpty(held)) return timeOf(applier.entry) >= secondOf(exchange.own.at(-1)) ? among(applied) : undefined;
  const candidates = leavesOf(difference(held, applied)).filter((path) => !current || declares(current, path));
  return wasTakenBack(exchange) ? among(setOf(candidates)) : undefined;
}

const secondOf = (write: ObservedWrite | undefined): number => Math.floor(Date.parse(write?.at ?? "") / 1000) * 1000;

/**
 * Whether the applier had to change the object between the rival's last two writes. An entry's time moves only when
 * its manager changes something, which a peaceful applier's re-apply does not.
 */
function wasTakenBack({ live: { applier }, own }: Exchange): boolean {
  const changedAt = applier ? timeOf(applier.entry) : 0;
  return changedAt > secondOf(own[0]) && changedAt >= secondOf(own.at(-2)) && changedAt <= secondOf(own.at(-1));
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
