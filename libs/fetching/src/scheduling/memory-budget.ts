import type { Lane } from '#contracts';

/** Bulk reads pause first, then large live bodies. The last quarter is reserved for live bodies up to `ORDINARY_BYTES`. */
const BULK_SHARE = 1 / 2;
const LARGE_LIVE_SHARE = 3 / 4;
const ORDINARY_BYTES = 2 ** 20;

/** The bytes that one fetch holds in memory. */
export interface MemoryReservation {
  readonly lane: Lane;
  bytes: number;
}

/** Bounds the response bytes in memory. Bytes are counted on arrival, so Content-Length reserves nothing. */
export class MemoryBudget {
  used = 0;
  readonly #limit: number;
  readonly #paused = new Map<MemoryReservation, PromiseWithResolvers<void>>();
  /** One reservation per lane may exceed the limit. Otherwise partially read bodies could deadlock. */
  readonly #overLimit: Partial<Record<Lane, MemoryReservation>> = {};

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Counts bytes that were read. Returns a promise if the reader must wait before it reads more. */
  reserve(reservation: MemoryReservation, bytes: number): Promise<void> | undefined {
    reservation.bytes += bytes;
    this.used += bytes;
    if (this.#canRead(reservation)) return undefined;
    if (!this.#paused.has(reservation)) this.#paused.set(reservation, Promise.withResolvers());
    return this.#paused.get(reservation)!.promise;
  }

  release(reservation: MemoryReservation, bytes: number): void {
    const held = Math.min(bytes, reservation.bytes);
    if (held === 0) return;
    reservation.bytes -= held;
    this.used -= held;
    if (reservation.bytes === 0) {
      this.#wake(reservation);
      if (this.#overLimit[reservation.lane] === reservation) this.#overLimit[reservation.lane] = undefined;
    }
    for (const waiting of this.#paused.keys()) if (this.#canRead(waiting)) this.#wake(waiting);
  }

  #wake(reservation: MemoryReservation): void {
    this.#paused.get(reservation)?.resolve();
    this.#paused.delete(reservation);
  }

  #canRead(reservation: MemoryReservation): boolean {
    const share = reservation.lane === 'bulk' ? BULK_SHARE : reservation.bytes > ORDINARY_BYTES ? LARGE_LIVE_SHARE : 1;
    return this.used <= this.#limit * share || (this.#overLimit[reservation.lane] ??= reservation) === reservation;
  }
}
