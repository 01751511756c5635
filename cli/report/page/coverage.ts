import { groupBy } from "../../../shared/basics/collections.ts";
import { counted } from "../../../shared/basics/words.ts";
import { unitOf } from "../../../shared/engine/coverage.ts";
import { nameClusters } from "./banners.ts";
import { type Child, disclosure, element, muted, pagedList } from "./dom.ts";
import type { Cluster } from "./model.ts";
import { SKIP_MEANINGS } from "./words.ts";

const total = (counts: number[]): number => counts.reduce((sum, count) => sum + count, 0);

/** How many objects were checked, and for each reason how many were not. */
export function renderCoverage(clusters: Cluster[]): Child[] {
  const covered = clusters.filter(({ coverage }) => coverage);
  if (covered.length === 0) return [];
  const checked = total(covered.map(({ coverage }) => coverage?.checked ?? 0));
  const skips = covered.flatMap((cluster) => (cluster.coverage?.skipped ?? []).map((skip) => ({ ...skip, cluster })));

  const reasons = [...groupBy(skips, ({ reason }) => reason)].map(([reason, own]) => {
    const amount = counted(total(own.map(({ count }) => count)), unitOf(reason));
    const listMessages = (): Child[] => [
      pagedList("lines", [...groupBy(own, ({ message }) => message)], ([message, same]) => [
        message,
        clusters.length > 1 && muted(` (${nameClusters(same.map(({ cluster }) => cluster))})`),
      ]),
    ];
    const summary = [element("strong", {}, `${amount} skipped`), muted(SKIP_MEANINGS[reason])];
    return disclosure("skipped", summary, listMessages, clusters.length === 1);
  });
  const without = clusters.length - covered.length;
  const sentences = [
    `${counted(checked, "object")} checked${clusters.length > 1 ? ` on ${counted(covered.length, "cluster")}` : ""}.`,
    without > 0 && ` There is no count for ${counted(without, "other cluster")}.`,
  ];
  return [element("div", { class: "card" }, element("p", {}, ...sentences), ...reasons)];
}
