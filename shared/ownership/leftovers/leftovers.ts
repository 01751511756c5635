// The fields that the module has no use for, cut into the largest pieces that may go as one.

import { listed } from "../../basics/words.ts";
import { type FieldSet, has, setOf, subsetAt } from "../../fields/field-set.ts";
import { fields, formatPath, isItem, type Path, samePath } from "../../fields/path.ts";
import { childrenOf, descendantsOf, type FieldNode, isAtomic, isCollection, isKeyField } from "../../fields/tree.ts";
import { isCustom } from "../../kinds/kinds.ts";
import type { Withheld } from "../diagnosis.ts";
import { isWanted, type LiveObject } from "../live-object.ts";
import { holdersOf, namesOf, ofClass } from "../owners.ts";
import {
  type Claim,
  claimOn,
  hadThisValue,
  isLeftover,
  ONLY_ON_REQUEST,
  PAST_A_GUARD,
  reasonToKeep,
} from "./claims.ts";
import { goingWith } from "./derived-fields.ts";

const METADATA = fields("metadata");

export interface Leftover {
  /** They go together or not at all. */
  paths: Path[];
  claim: Claim;
  /** Why the options do not allow their removal. */
  withheld?: Withheld | undefined;
  /** Why no option would. */
  pinned?: Withheld | undefined;
}

export interface Survey {
  leftovers: Leftover[];
  /** Fields with no evidence against them, in a struct that has some. If they are defaults, the struct goes whole. */
  doubts: Path[];
}

interface Mark {
  path: Path;
  claim: Claim;
  mayGo: boolean;
  /** A controller holds it with the very value that an earlier version declared. */
  wasDropped: boolean;
}

const lastSurvey = new WeakMap<LiveObject, { defaults: FieldSet; survey: Survey }>();

/** The engine and several rules read the same survey. */
export function surveyLeftovers(live: LiveObject, defaults: FieldSet): Survey {
  const last = lastSurvey.get(live);
  const survey = last?.defaults === defaults ? last.survey : surveyAfresh(live, defaults);
  lastSurvey.set(live, { defaults, survey });
  return survey;
}

function surveyAfresh(live: LiveObject, defaults: FieldSet): Survey {
  const doubts: Path[] = [];

  const markOf = (node: FieldNode): Mark => {
    const claim = claimOn(live, node);
    return {
      path: node.path,
      claim,
      mayGo: isLeftover(claim) && !reasonToKeep(live, claim),
      wasDropped: claim === "controller" && hadThisValue(live, node),
    };
  };
  const whole = (path: Path, claim: Claim): Leftover => ({
    paths: [path],
    claim,
    withheld: reasonToKeep(live, claim),
  });
  /** What no version declared needs evidence of its own, unless it is a default. Only the server knows a custom kind's. */
  const doubtUndeclared = (marks: Mark[]): void => {
    if (isCustom(live.object)) doubts.push(...marks.filter(({ claim }) => claim === "stale").map(({ path }) => path));
  };
  const inPieces = (node: FieldNode): Leftover[] => childrenOf(node).flatMap(survey);

  function survey(node: FieldNode): Leftover[] {
    if (node.path.length === 0 || samePath(node.path, METADATA) || isWanted(live, node.path)) return inPieces(node);
    if (isKeyField(node.path)) return [];
    const marks = [node, ...descendantsOf(node)].flatMap((each) => {
      const mark = markOf(each);
      // A map or list is no more than its contents, unless someone who matters holds it.
      return isPin(mark) || isItem(each.path.at(-1)) || childrenOf(each).length === 0 ? [mark] : [];
    });
    if (!marks.some(({ claim }) => isLeftover(claim))) {
      const [own] = marks;
      if (own?.wasDropped && own.path === node.path && (isAtomic(node) || !isCollection(node)))
        return [{ paths: [node.path], claim: "dropped", pinned: describePin(live, own) }];
      return marks.some(({ wasDropped }) => wasDropped) && !isItem(node.path.at(-1)) ? inPieces(node) : [];
    }
    return isItem(node.path.at(-1)) ? surveyItem(node, marks) : surveyField(node, marks);
  }

  /** A list item is one thing, such as a container or a port: half of it is of no use to anyone. */
  function surveyItem(node: FieldNode, marks: Mark[]): Leftover[] {
    const own = marks[0] as Mark;
    if (own.claim === "unclaimed") return inPieces(node).map((piece) => unlessHalf(node, piece));
    const { claim } = marks.find((mark) => isLeftover(mark.claim)) as Mark;
    const isKeptEdit = (mark: Mark): boolean => mark.claim === "manual" && claim !== "manual" && !mark.mayGo;
    const goesWithIt = ({ path }: Mark): boolean => has(defaults, path) || live.guardOf(path) === "allocated";
    const pins = marks.filter((mark) => (isPin(mark) || isKeptEdit(mark)) && !goesWithIt(mark));
    // Whoever created the item holds its defaults, and those keep nothing alive.
    if (!pins.includes(own))
      doubts.push(
        ...pins.filter((mark) => mark.claim === "controller" || mark.claim === "manual").map((mark) => mark.path),
      );
    if (claim === "dropped" && !hadThisValue(live, node)) doubtUndeclared(marks);
    const [pin] = pins;
    return [pin ? { paths: [node.path], claim, pinned: describePin(live, pin) } : whole(node.path, claim)];
  }

  function surveyField(node: FieldNode, marks: Mark[]): Leftover[] {
    const telling = marks.filter((mark) => mark.mayGo || !has(defaults, mark.path));
    const claims = new Set(telling.map((mark) => mark.claim));
    const claim = (["dropped", "stale", "manual"] as const).find((each) => claims.has(each));
    if (!claim) return [];
    const isOfOnePiece = claims.size === 1 || telling.every((mark) => mark.mayGo);
    if (isOfOnePiece && claim === "dropped" && !isCollection(node)) doubtUndeclared(telling);
    // A collection's items are taken one by one, so that one which must stay holds up no other.
    if (isOfOnePiece && !(isCollection(node) && childrenOf(node).length > 1)) return [whole(node.path, claim)];
    if (isCollection(node)) return inPieces(node);
    if (!marks.some(isPin) && marks.some((mark) => mark.mayGo)) {
      doubts.push(...telling.filter((mark) => !mark.mayGo && !isItem(mark.path.at(-1))).map((mark) => mark.path));
    }
    return together(node, inPieces(node));
  }

  const leftovers = survey(live.root).map((leftover) => withDerived(live, leftover));
  // A derived field also comes out as a leftover of its own, which gives way to the one with the better evidence.
  const dropped = setOf(leftovers.flatMap(({ claim, paths }) => (claim === "dropped" ? paths : [])));
  const hasBetterTwin = ({ claim, paths }: Leftover): boolean =>
    claim !== "dropped" && paths.every((path) => has(dropped, path));
  return { leftovers: leftovers.filter((leftover) => !hasBetterTwin(leftover)), doubts };
}

function isPin({ claim }: Mark): boolean {
  return claim === "controller" || claim === "protected" || claim === "ignored";
}

function describePin(live: LiveObject, { path, claim }: Mark): Withheld {
  if (claim === "protected" || claim === "ignored")
    return { reason: "protected", withheld: `It stays because ${formatPath(path)} is ${claim}. ${PAST_A_GUARD}` };
  const holders = namesOf(ofClass(holdersOf(live.owners, path), "controller", "manual"));
  const stays = `It stays because ${listed(holders)} holds ${formatPath(path)}.`;
  if (claim === "manual") return { ...ONLY_ON_REQUEST, withheld: `${stays} ${ONLY_ON_REQUEST.withheld}` };
  return {
    reason: "other-owner",
    withheld: `${stays} If that manager no longer writes, name it with ${holders.map((name) => `--stale ${name}`).join(" ")}.`,
  };
}

/** An item of unknown past stays, and would be maimed without its plain fields. The items of its lists may go. */
function unlessHalf(item: FieldNode, piece: Leftover): Leftover {
  const isPlain = (path: Path): boolean => {
    const beneath = path.slice(item.path.length);
    const [part] = subsetAt(item.shape, beneath).children.keys();
    return !beneath.some(isItem) && !isItem(part);
  };
  const withheld: Withheld = {
    reason: "needs-manifest",
    withheld: "It is part of a list item whose past is unknown: give an earlier version with --previous.",
  };
  return piece.paths.some(isPlain) ? { ...piece, withheld: piece.withheld ?? withheld } : piece;
}

/** The plain fields of a struct, such as a probe, must not be taken in part because the server refuses one of them. */
function together(struct: FieldNode, pieces: Leftover[]): Leftover[] {
  const isPlain = ({ paths, withheld, pinned }: Leftover): boolean =>
    !withheld && !pinned && paths.every((path) => !path.slice(struct.path.length).some(isItem));
  const [first, ...others] = pieces.filter(isPlain);
  if (!first || struct.path.length === 1) return pieces;
  const joined = { ...first, paths: [first, ...others].flatMap((piece) => piece.paths) };
  return [joined, ...pieces.filter((piece) => !isPlain(piece))];
}

function withDerived(live: LiveObject, leftover: Leftover): Leftover {
  const derived = leftover.paths.flatMap((path) => goingWith(live, path, leftover.claim));
  return derived.length === 0 ? leftover : { ...leftover, paths: [...leftover.paths, ...derived] };
}
