// The answers of many clusters, turned round: each thing that was said, with the clusters that said it.

import type { Unchecked } from "../../appliers/upgrade.ts";
import { groupBy } from "../../basics/collections.ts";
import { digestOf } from "../../engine/findings.ts";
import type { SideEffect } from "../../engine/preflight/result.ts";
import { identityOf, type ObjectRef } from "../../fields/object.ts";
import type { Finding } from "../../ownership/finding.ts";
import type { ClusterAnswer } from "./ask.ts";

/** `example` is the first cluster's. Another's may have other values. */
export interface Shared<Example> {
  clusters: string[];
  example: Example;
}

/** In each list, what most clusters have comes first. */
export interface Causes {
  findings: Shared<Finding>[];
  sideEffects: Shared<SideEffect>[];
  unchecked: Shared<Unchecked>[];
}

/** A module may have another namespace on each cluster. */
const subjectOf = (object: ObjectRef | undefined): string | undefined =>
  object && identityOf({ ...object, namespace: "" });

const keyOfEffect = ({ type, object, path, losesData }: SideEffect): unknown[] => [
  type,
  subjectOf(object),
  path,
  losesData,
];

/** One id for an effect on all the clusters that have it. It changes with them, so it accepts no loss that was not shown. */
export function sharedIds(answers: ClusterAnswer[]): (effect: SideEffect) => string {
  const keyOf = (effect: SideEffect): string => JSON.stringify(keyOfEffect(effect));
  const effects = answers.flatMap(({ sideEffects }) => sideEffects);
  const idOf = ([first, ...others]: [SideEffect, ...SideEffect[]]): string =>
    others.length === 0 ? first.id : digestOf([first, ...others].map(({ id }) => id).sort()).slice(0, 8);
  const ids = new Map([...groupBy(effects, keyOf)].map(([key, alike]) => [key, idOf(alike)]));
  return (effect) => ids.get(keyOf(effect)) ?? effect.id;
}

export function causesOf(answers: ClusterAnswer[]): Causes {
  function shared<Example>(
    listOf: (answer: ClusterAnswer) => Example[],
    keyOf: (example: Example) => unknown[],
  ): Shared<Example>[] {
    const said = answers.flatMap((answer) => listOf(answer).map((example) => ({ cluster: answer.name, example })));
    return [...groupBy(said, ({ example }) => JSON.stringify(keyOf(example))).values()]
      .map((alike) => ({ clusters: [...new Set(alike.map(({ cluster }) => cluster))], example: alike[0].example }))
      .sort((a, b) => b.clusters.length - a.clusters.length);
  }
  return {
    findings: shared(
      ({ findings }) => findings,
      ({ rule, object, paths, fatal, reason, message }) => [
        rule,
        subjectOf(object),
        paths.length > 0 ? paths.toSorted() : message,
        fatal,
        reason,
      ],
    ),
    sideEffects: shared(
      ({ sideEffects }) => sideEffects,
      (effect) => [...keyOfEffect(effect), "accepted" in effect],
    ),
    unchecked: shared(
      ({ unchecked }) => unchecked,
      ({ object, message }) => [subjectOf(object), message],
    ),
  };
}
