/** The nearest-rank percentile for `fraction`, from 0 to 1. NaN if `values` is empty. */
export function percentile(values: readonly number[], fraction: number): number {
  const sorted = Float64Array.from(values).sort();
  // The margin keeps a product such as 0.07 × 100 from rounding up to the next rank.
  return sorted[Math.max(0, Math.ceil(fraction * sorted.length - 1e-9) - 1)] ?? NaN;
}

export const median = (values: readonly number[]) => percentile(values, 0.5);
export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

/** At most `count` items, evenly spread. */
export function sampleEvenly<T>(items: readonly T[], count: number): T[] {
  const taken = Math.min(count, items.length);
  return Array.from({ length: taken }, (_, index) => items[Math.floor((index * items.length) / taken)]!);
}

export interface Target {
  atLeast?: number;
  atMost?: number;
}

/** A null or non-finite `value` meets no target. */
export function meetsTarget(value: number | null, { atLeast = -Infinity, atMost = Infinity }: Target): boolean {
  return value !== null && Number.isFinite(value) && value >= atLeast && value <= atMost;
}
