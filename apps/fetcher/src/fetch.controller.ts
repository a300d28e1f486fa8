import { Controller } from '@nestjs/common';
import { Ctx, Payload } from '@nestjs/microservices';
import type { FetchJob } from '#contracts';
import { type Delivery, OnQueue } from '#messaging';
import { FetchService } from './fetch.service.ts';

/** `prefetch` bounds the jobs that have not started. The rest stay in the broker, available to any fetcher. */
@Controller()
export class FetchController {
  constructor(private readonly fetches: FetchService) {}

  @OnQueue('fetch.live', { prefetch: 64 })
  live(@Payload() job: FetchJob, @Ctx() delivery: Delivery): Promise<void> {
    return this.fetches.handle(job, delivery);
  }

  @OnQueue('fetch.bulk', { prefetch: 32 })
  bulk(@Payload() job: FetchJob, @Ctx() delivery: Delivery): Promise<void> {
    return this.fetches.handle(job, delivery);
  }
}
