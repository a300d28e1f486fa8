import { Controller } from '@nestjs/common';
import { Ctx, Payload } from '@nestjs/microservices';
import type { BrowseJob } from '#contracts';
import { type Delivery, OnQueue } from '#messaging';
import { BrowseService } from './browse.service.ts';

/** `BrowseService` releases each slot at once and bounds the waiting jobs itself, so none expires in the queue. */
const prefetch = 8;

@Controller()
export class BrowseController {
  constructor(private readonly browseService: BrowseService) {}

  @OnQueue('browse.live', { prefetch })
  live(@Payload() job: BrowseJob, @Ctx() delivery: Delivery): Promise<void> {
    return this.browseService.handle(job, delivery);
  }

  @OnQueue('browse.bulk', { prefetch })
  bulk(@Payload() job: BrowseJob, @Ctx() delivery: Delivery): Promise<void> {
    return this.browseService.handle(job, delivery);
  }
}
