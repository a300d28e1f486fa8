/** Counts by the upper bound of their bucket, in seconds. Not cumulative. The last bound is Infinity. */
export type Histogram = ReadonlyMap<number, number>;

export function sumBy<T>(items: Iterable<T>, getValue: (item: T) => number): number {
  let sum = 0;
  for (const item of items) sum += getValue(item);
  return sum;
}

export const getTotalCount = (histogram: Histogram) => sumBy(histogram.values(), (count) => count);

export function mergeHistograms(histograms: readonly Histogram[]): Histogram {
  const merged = new Map<number, number>();
  for (const histogram of histograms) {
    for (const [bound, count] of histogram) merged.set(bound, (merged.get(bound) ?? 0) + count);
  }
  return merged;
}

/** Returns `later` minus `earlier`, or null if a count decreased, which indicates a process restart. */
export function subtractHistograms(earlier: Histogram, later: Histogram): Histogram | null {
  if ([...earlier].some(([bound, count]) => (later.get(bound) ?? 0) < count)) return null;
  return new Map([...later].map(([bound, count]) => [bound, count - (earlier.get(bound) ?? 0)]));
}

/** Interpolates inside the bucket, as Prometheus does. Zero when there are no samples. */
export function getQuantile(histogram: Histogram, fraction: number): number {
  let rank = fraction * getTotalCount(histogram);
  let lower = 0;
  for (const [bound, count] of [...histogram].sort(([a], [b]) => a - b)) {
    if (bound === Infinity) break;
    if (count > 0 && rank <= count) return lower + ((bound - lower) * rank) / count;
    rank -= count;
    lower = bound;
  }
  return rank > 0 ? lower : 0;
}
