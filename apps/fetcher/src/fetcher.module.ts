import { type DynamicModule, Module } from '@nestjs/common';
import type { Environment } from '#config';
import { BROWSER_START_MS, BrowseJobPublisher } from './browse-job.publisher.ts';
import { FetchController } from './fetch.controller.ts';
import { ENVIRONMENT, FetchService } from './fetch.service.ts';
import { RenderQueueMonitor } from './render-queue.monitor.ts';

@Module({ controllers: [FetchController], providers: [FetchService, RenderQueueMonitor, BrowseJobPublisher] })
export class FetcherModule {
  static with(env: Environment, browserStartMs: number): DynamicModule {
    const providers = [
      { provide: ENVIRONMENT, useValue: env },
      { provide: BROWSER_START_MS, useValue: browserStartMs },
    ];
    return { module: FetcherModule, providers };
  }
}
