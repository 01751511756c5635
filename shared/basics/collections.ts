export const distinct = <Item>(items: Iterable<Item>): Item[] => [...new Set(items)];

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Those that pass `test`, and the others. */
export function partition<Item>(items: readonly Item[], test: (item: Item) => unknown): [Item[], Item[]] {
  return [items.filter(test), items.filter((item) => !test(item))];
}

export function remember<Value>(memory: Map<string, Value>, key: string, learn: (key: string) => Value): Value {
  const known = memory.get(key);
  if (known !== undefined || memory.has(key)) return known as Value;
  const learnt = learn(key);
  memory.set(key, learnt);
  return learnt;
}

const MAX_REMEMBERED = 10_000;

/** For a pure function whose few arguments recur. It starts afresh when full, since clusters choose the arguments. */
export function memoised<Value>(compute: (key: string) => Value): (key: string) => Value {
  const memory = new Map<string, Value>();
  return (key) => {
    if (memory.size >= MAX_REMEMBERED) memory.clear();
    return remember(memory, key, compute);
  };
}
