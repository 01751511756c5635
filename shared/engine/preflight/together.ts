// A dry run tries one object against the cluster as it is. These are the ways in which an upgrade's writes meet.

import type { Upgrade, Write } from "../../appliers/upgrade.ts";
import { distinct, groupBy } from "../../basics/collections.ts";
import { dig } from "../../basics/json.ts";
import { applyEdits } from "../../fields/edit.ts";
import { describeRef, groupOf, type KubeObject, type ObjectRef, refOf } from "../../fields/object.ts";
import { formatPath } from "../../fields/path.ts";
import type { Allocation } from "../../kinds/kind.ts";
import { kindOf } from "../../kinds/kinds.ts";
import { amountOf } from "../../kinds/stored-values.ts";
import { type Checked, checkWrite } from "./check-write.ts";
import type { PreflightContext } from "./context.ts";
import { blocker } from "./failures.ts";

/** `checked` has what came of each of the upgrade's writes alone. Returns what comes of them in turn. */
export async function judgedTogether(
  context: PreflightContext,
  upgrade: Upgrade,
  checked: Checked[],
): Promise<Checked[]> {
  return withQuotas(context, upgrade, await withAllocations(context, upgrade, checked));
}

const adding = (checked: Checked, { failures = [], unchecked = [] }: Checked): Checked => ({
  ...checked,
  failures: [...(checked.failures ?? []), ...failures],
  unchecked: [...(checked.unchecked ?? []), ...unchecked],
});

const allocationsOf = (object: KubeObject | undefined): Allocation[] =>
  (object && kindOf(object).allocationsOf?.(object)) ?? [];

/** A node port or an address is free once an earlier write has let it go. What the upgrade drops goes last. */
async function withAllocations(
  { request, deployers }: PreflightContext,
  upgrade: Upgrade,
  checked: Checked[],
): Promise<Checked[]> {
  const isNew = ({ live }: Write, { what }: Allocation): boolean =>
    allocationsOf(live).every((each) => each.what !== what);
  const asking = upgrade.writes.find((write) => allocationsOf(write.manifest).some((each) => isNew(write, each)));
  if (!asking) return checked;
  // A dry run does not look whether an address is free.
  const { objects, problem } = await deployers.view.lists.get({
    group: groupOf(asking.manifest.apiVersion),
    kind: asking.manifest.kind,
  });
  const known = [
    ...objects,
    ...upgrade.writes.flatMap(({ live }) => live ?? []),
    ...(upgrade.dropped ?? []).map(({ live }) => live),
  ];
  const holders = new Map(known.flatMap((object) => allocationsOf(object).map(({ what }) => [what, refOf(object)])));
  const freed = new Set<string>();
  const judged: Checked[] = [];
  for (const [index, write] of upgrade.writes.entries()) {
    const { manifest, live } = write;
    const wanted = allocationsOf(manifest).filter((each) => isNew(write, each));
    const moving = wanted.filter(({ what }) => freed.has(what) && !holders.has(what));
    const without = applyEdits(
      manifest,
      moving.map(({ path }) => ({ path })),
    ).edited;
    const retried = { ...write, manifest: without };
    const alone =
      moving.length > 0
        ? await checkWrite(request, { ...upgrade, writes: upgrade.writes.with(index, retried) }, retried)
        : (checked[index] ?? {});
    const taken = alone.failures?.length ? [] : wanted.filter(({ what }) => holders.has(what));
    const failures = taken.map(({ what, path }) =>
      blocker(
        [formatPath(path)],
        `The server will refuse this: ${what} is already allocated, to ${describeRef(holders.get(what) as ObjectRef)}. Choose another, or free it in an earlier upgrade.`,
        { reason: "server-refuses" },
      ),
    );
    const isInDoubt = problem && wanted.some(({ what }) => !what.startsWith("node port"));
    const unchecked = isInDoubt
      ? [{ object: refOf(manifest), message: `Whether its address is free could not be told: ${problem}.` }]
      : [];
    judged.push(adding(alone, { failures, unchecked }));
    const kept = allocationsOf(alone.isRecreated ? manifest : (alone.result ?? live)).map(({ what }) => what);
    for (const { what } of allocationsOf(live)) if (!kept.includes(what) && holders.delete(what)) freed.add(what);
    for (const { what } of wanted) if (!holders.has(what)) holders.set(what, refOf(manifest));
  }
  return judged;
}

function usageOf(object: KubeObject | undefined, plural: string): Record<string, number> {
  if (!object) return {};
  const count = `count/${[plural, groupOf(object.apiVersion)].filter(Boolean).join(".")}`;
  return { [count]: 1, ...kindOf(object).usageOf?.(object) };
}

/** A quota is charged at once for what is added, and credited only later for what is taken away. */
async function withQuotas(
  { deployers }: PreflightContext,
  { writes, record }: Upgrade,
  checked: Checked[],
): Promise<Checked[]> {
  const charges = writes.map(({ live, address }, index) => {
    const { result } = checked[index] ?? {};
    const [before, after] = [live, result].map((each) => usageOf(each, address?.resource.plural ?? ""));
    const added = Object.entries(after ?? {}).map(([name, amount]): [string, number] => [
      name,
      amount - (before?.[name] ?? 0),
    ]);
    return { index, namespace: address?.namespace, added: added.filter(([, amount]) => amount > 0) };
  });
  const first = record
    ? [
        {
          index: -1,
          namespace: record.metadata.namespace,
          added: Object.entries(usageOf(record, `${record.kind.toLowerCase()}s`)),
        },
      ]
    : [];
  const judged = [...checked];
  for (const [namespace, own] of groupBy([...first, ...charges], (each) => each.namespace)) {
    const names = own.flatMap(({ added }) => added.map(([name]) => name));
    if (!namespace || distinct(names).length === names.length) continue;
    const { objects, problem } = await deployers.view.lists.get({ group: "", kind: "ResourceQuota", namespace });
    const last = own.findLast(({ added }) => added.length > 0)?.index ?? 0;
    if (problem)
      judged[last] = adding(judged[last] ?? {}, {
        unchecked: [
          { message: `Whether the new objects together fit a quota of ${namespace} could not be told: ${problem}.` },
        ],
      });
    // The scopes of a quota are about pods, and are not evaluated here.
    for (const quota of objects.filter((each) => !dig(each, "spec", "scopes") && !dig(each, "spec", "scopeSelector"))) {
      const charged = new Map<string, number>();
      for (const { index, added } of own) {
        for (const [name, amount] of added) charged.set(name, (charged.get(name) ?? 0) + amount);
        const [name] = added.find(([each]) => exceeds(quota, each, charged.get(each) ?? 0)) ?? [];
        if (!name || index < 0) continue;
        const [used, hard] = ["used", "hard"].map((key) => dig(quota, "status", key, name));
        const message = `With the objects before it, this has exceeded quota ${quota.metadata.name}: ${name} is limited to ${hard}, and ${used} is used before the upgrade. Raise the quota.`;
        judged[index] = adding(judged[index] ?? {}, {
          failures: [blocker(["."], message, { reason: "server-refuses" })],
        });
        break;
      }
    }
  }
  return judged;
}

function exceeds(quota: KubeObject, name: string, amount: number): boolean {
  const [used = 0, hard] = ["used", "hard"].map((key) => amountOf(dig(quota, "status", key, name)));
  return hard !== undefined && used + amount > hard * (1 + 1e-12);
}
