import { groupBy } from "../../../shared/basics/collections.ts";
import { describeRef } from "../../../shared/fields/object.ts";
import { shellWord } from "../../terminal/shell.ts";
import type { ReportSideEffect } from "../input.ts";
import { nameClusters } from "./banners.ts";
import { badge, type Child, element, muted, pagedList } from "./dom.ts";
import type { Cluster } from "./model.ts";
import { snippet } from "./snippet.ts";

function renderValues({ before, after }: ReportSideEffect): Child {
  if (before === undefined && after === undefined) return false;
  const [now, then] = [before, after].map((value) => (value === undefined ? "not set" : String(value)));
  const lines = now === then ? [element("samp", {}, now)] : [element("del", {}, now), element("ins", {}, then)];
  return element("div", { class: "diff" }, ...lines);
}

function renderLoss({ id, accepted }: ReportSideEffect): Child {
  if (accepted) return element("div", { class: "muted" }, "This has been accepted.");
  return snippet("To accept the loss, add this to the pre-flight's command", `--accept=${shellWord(id)}`);
}

/** What a pre-flight's upgrade would also do, losses first. Clusters on which it is the same share a line. */
export function renderSideEffects(clusters: Cluster[]): Child[] {
  const effects = clusters.flatMap((cluster) => cluster.sideEffects.map((effect) => ({ effect, cluster })));
  const loses = (effect: ReportSideEffect): number => Number(effect.losesData === true);
  // The page stores equal side effects once, so they are the same object.
  const groups = [...groupBy(effects, ({ effect }) => effect)].sort(
    ([a, aSame], [b, bSame]) => loses(b) - loses(a) || bSame.length - aSame.length,
  );
  if (groups.length === 0) return [];
  const list = pagedList("card effects", groups, ([effect, same]) => [
    element(
      "div",
      { class: "rollout-head" },
      element("strong", {}, describeRef(effect.object)),
      effect.path !== "." && element("code", {}, effect.path),
      effect.losesData && badge("fail", "loses data"),
    ),
    element("div", {}, effect.message, muted(` (${nameClusters(same.map(({ cluster }) => cluster))})`)),
    renderValues(effect),
    effect.losesData && renderLoss(effect),
  ]);
  return [list];
}
