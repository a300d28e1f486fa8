import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { LaneSemaphore } from '#async';
import { TemplateRenderer } from '#templates';
import { mapLanes, observeWorkerLoad, type WorkerLoad } from '#worker';
import { RenderService } from './render.service.ts';

/** Reports cards and templates as one load, since a running job of either kind takes a core. */
@Injectable()
export class LoadMonitor implements OnApplicationShutdown {
  private readonly stopGauges = observeWorkerLoad('render', () => this.getLoad());

  constructor(
    private readonly renders: RenderService,
    private readonly semaphore: LaneSemaphore,
    private readonly templateRenderer: TemplateRenderer,
  ) {}

  onApplicationShutdown(): void {
    this.stopGauges();
  }

  private getLoad(): WorkerLoad {
    const now = Date.now();
    const cards = mapLanes((lane) => this.semaphore.getQueueState(lane, now));
    const templates = mapLanes((lane) => this.templateRenderer.getLoad(lane, now));
    return {
      capacity: this.semaphore.capacity,
      inFlight: this.renders.startedCount + templates.live.runningCount + templates.bulk.runningCount,
      waiting: mapLanes((lane) => ({
        capacity: cards[lane].count + templates[lane].queuedCount,
        quarantine: templates[lane].quarantinedCount,
      })),
      oldestWaitMs: mapLanes((lane) => Math.max(cards[lane].oldestMs, templates[lane].oldestQueuedMs)),
    };
  }
}
