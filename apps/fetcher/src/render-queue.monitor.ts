import { Injectable } from '@nestjs/common';
import { BULK_PACING_MS, type Lane } from '#contracts';
import { Broker } from '#messaging';

/** Less than 1 s of one renderer's throughput, which covers a typical fetch duration. */
const DEPTH_PER_RENDERER = 64;
const STATE_TTL_MS = 40;

/** Caches the depth of the render queues. A read refreshes a stale value in the background. */
@Injectable()
export class RenderQueueMonitor {
  private readonly lastStates = {
    live: { ready: 0, consumers: 1, staleAt: 0 },
    bulk: { ready: 0, consumers: 1, staleAt: 0 },
  };
  private liveJobAt = -Infinity;

  constructor(private readonly broker: Broker) {}

  recordLiveJob(): void {
    this.liveJobAt = performance.now();
  }

  /** The number of jobs that the render queue of `lane` can still accept. */
  getFreeCapacity(lane: Lane): number {
    const { ready, consumers } = this.getLastState(lane);
    // Filling a paced queue would only take the CPU from live cards.
    if (lane === 'bulk' && ready > 0 && performance.now() - this.liveJobAt < BULK_PACING_MS) return 0;
    return DEPTH_PER_RENDERER * Math.max(1, consumers) - ready;
  }

  /** Whether a job sent now would have to wait. */
  hasBacklog(lane: Lane): boolean {
    const { ready, consumers } = this.getLastState(lane);
    return ready > 0 || consumers === 0;
  }

  private getLastState(lane: Lane) {
    const lastState = this.lastStates[lane];
    if (performance.now() >= lastState.staleAt) {
      lastState.staleAt = Infinity;
      void this.broker
        .inspect(`render.${lane}`)
        .then((state) => Object.assign(lastState, state, { staleAt: performance.now() + STATE_TTL_MS }));
    }
    return lastState;
  }
}
