/** Splits `items`, in order, so that no batch passes either limit. An item that is too large alone gets its own. */
export function chunksOf<Item>(
  items: Iterable<Item>,
  limits: { count: number; bytes: number },
  textOf: (item: Item) => string,
): Item[][] {
  const batches: Item[][] = [];
  let room = 0;
  for (const item of items) {
    const bytes = Buffer.byteLength(textOf(item));
    const last = batches.at(-1);
    if (last && bytes <= room && last.length < limits.count) {
      last.push(item);
    } else {
      batches.push([item]);
      room = limits.bytes;
    }
    room -= bytes;
  }
  return batches;
}
