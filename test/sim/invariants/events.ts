// Whatever is stored that people must hear of reaches the topic, through any crash.
import type { SimulatedFleet } from "../world/fleet.ts";

/** By the start of an item's sort key: the type of event that a document in this state calls for. */
const NEWS = {
  spread: ({ state, unproven }) => (state === "halted" ? "halted" : state === "running" && unproven && "unproven"),
  check: ({ harm }) => harm && "regressed",
  journal: ({ refusal }) => refusal && "undo-refused",
};

/** The changes of one write stop one after the other, for one reason and within one run of the scheduler. */
const isSameNews = (event, due): boolean =>
  Math.abs(Date.parse(event.at) - Date.parse(due?.at)) < 60_000 && event.cluster === due.cluster;

/** Returns a function that lists the events that are owed. */
export function watchEvents({ aws }: SimulatedFleet): () => string[] {
  const current = new Map<string, unknown>();
  let owed: { key: string; type: string; sent: number; cluster?: string; due? }[] = [];
  aws.table.onChange(({ partition, sort }, item) => {
    const newsOf = NEWS[sort.split("#")[0]];
    if (!newsOf) return;
    const key = `${partition} ${sort}`;
    const document = item && JSON.parse(item.body).doc;
    const type = document && newsOf(document);
    if (type && type !== current.get(key))
      owed.push({ key, type, sent: aws.events.length, cluster: document.cluster, due: document.outbox?.at(-1) });
    // A refusal that a later try has overcome is no news, nor is a lack of proof that was told before a stop.
    if (document?.state === "undone") owed = owed.filter((each) => each.key !== key);
    if (type || !document?.unproven) current.set(key, type);
  });
  // Each halt needs an event after it, which may speak for several changes. Its date says nothing: a crash may have put the halt off.
  const isTold = ({ type, sent, cluster, due }): boolean =>
    cluster
      ? aws.events.some((event) => event.type === type && event.cluster === cluster)
      : aws.events.some((event, index) => event.type === type && (index >= sent || isSameNews(event, due)));
  return () => owed.filter((each) => !isTold(each)).map(({ key, type }) => `no ${type} event has told of ${key}`);
}
