import { MIB } from '#config';
import { estimateDecodeCost } from './decode-cost.ts';
import type { DecodeJob, DecodeOutput, DecoderLimits } from './decoder-protocol.ts';
import { DecoderQueue } from './decoder-queue.ts';
import type { ImageDecodeError } from './image-decode.error.ts';

/**
 * glibc then reuses even the largest allocations, whose page faults are a fifth of an AVIF decode. A process stays at
 * its peak size, so this is not for expensive files.
 */
const MEMORY_REUSE_ENV = { MALLOC_ARENA_MAX: '1', MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: String(64 * MIB) };
/** A PDF's header does not show its cost, so its first attempt gets only this fraction of `decodeMs`. */
const FIRST_ATTEMPT_FRACTION = 0.1;

/**
 * Runs jobs in decoder processes. Files that may take seconds have processes of their own at a lower priority, so that
 * an ordinary file never waits for them.
 */
export class DecoderPool {
  readonly #ordinary: DecoderQueue;
  readonly #firstAttempts: DecoderQueue;
  readonly #expensive: DecoderQueue;
  #isClosed = false;

  /** Expensive jobs beyond `maxWaiting` are rejected while their queue has stalled. */
  constructor(limits: DecoderLimits, maxWaiting = Infinity) {
    this.#ordinary = new DecoderQueue(limits, {
      niceness: 5,
      env: MEMORY_REUSE_ENV,
      maxPerHost: Infinity,
      maxWaiting: Infinity,
    });
    const options = { niceness: 12, maxPerHost: 1, maxWaiting };
    const timeoutMs = limits.decodeMs * FIRST_ATTEMPT_FRACTION;
    this.#firstAttempts = new DecoderQueue(limits, { ...options, timeoutMs });
    this.#expensive = new DecoderQueue(limits, options);
  }

  decode<Job extends DecodeJob>(host: string, job: Job): Promise<DecodeOutput<Job>> {
    if (job.kind === 'pdf') return this.#decodePdf(host, job);
    const { buffer, byteOffset, length } = job.bytes;
    const cost = estimateDecodeCost(Buffer.from(buffer, byteOffset, length), job.format);
    return cost === Infinity ? this.#expensive.decode(host, job, 0) : this.#ordinary.decode(host, job, cost);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#ordinary, this.#firstAttempts, this.#expensive].map((queue) => queue.close()));
  }

  #decodePdf<Job extends DecodeJob>(host: string, job: Job): Promise<DecodeOutput<Job>> {
    return this.#firstAttempts.decode(host, job, 0).catch((error: ImageDecodeError) => {
      if (error.code !== 'decode_limit' || this.#isClosed) throw error;
      return this.#expensive.decode(host, job, 0);
    });
  }
}
