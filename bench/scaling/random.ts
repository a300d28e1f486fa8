export type Random = ReturnType<typeof createSeededRandom>;

/** A deterministic generator: a 32-bit counter passed through MurmurHash3's finalizer. */
export function createSeededRandom(seed: number) {
  let state = Math.imul(seed, 0x632be5ab);
  function uniform(): number {
    let bits = (state = (state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  }
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  function poisson(mean: number): number {
    if (mean > 30) return Math.max(0, Math.round(mean + Math.sqrt(mean) * normal()));
    let count = 0;
    for (let time = -Math.log(uniform()); time < mean; time -= Math.log(uniform())) count++;
    return count;
  }
  return { normal, poisson, between: (low: number, high: number) => low + (high - low) * uniform() };
}
