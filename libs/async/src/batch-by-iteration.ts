/** Returns a function that collects items. Those of one event loop iteration are passed to `flush` together. */
export function batchByIteration<Item>(flush: (items: Item[]) => void): (item: Item) => void {
  const items: Item[] = [];
  return (item) => {
    if (items.push(item) === 1) setImmediate(() => flush(items.splice(0)));
  };
}
