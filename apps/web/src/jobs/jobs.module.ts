import { availableParallelism } from 'node:os';
import { Module } from '@nestjs/common';
import { BlocklistModule } from '../blocklist/blocklist.module.ts';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { ImagesModule } from '../images/images.module.ts';
import { TemplatesModule } from '../templates/templates.module.ts';
import { WebhooksModule } from '../webhooks/webhooks.module.ts';
import { BacklogService } from './backlog.service.ts';
import { BulkDispatcher } from './bulk-dispatcher.ts';
import { BulkRateLimiter } from './bulk-rate-limiter.ts';
import { FloodRateLimiter } from './flood-rate-limiter.ts';
import { JobPublisher } from './job-publisher.ts';
import { JobRepository } from './job.repository.ts';
import { JobsService } from './jobs.service.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';
import { PlaceholderService } from './placeholder.service.ts';
import { ResultsController } from './results.controller.ts';
import { ResultsService } from './results.service.ts';
import { SourceCache } from './source-cache.ts';
import { TransientJobsService } from './transient-jobs.service.ts';

@Module({
  imports: [BlocklistModule, CardStoreModule, ImagesModule, TemplatesModule, WebhooksModule],
  controllers: [ResultsController],
  providers: [
    BacklogService,
    BulkDispatcher,
    BulkRateLimiter,
    { provide: FloodRateLimiter, useFactory: () => new FloodRateLimiter(availableParallelism()) },
    JobPublisher,
    JobRepository,
    JobsService,
    SourceCache,
    LiveLaneMonitor,
    PlaceholderService,
    ResultsService,
    TransientJobsService,
  ],
  exports: [BacklogService, JobPublisher, JobsService, LiveLaneMonitor, PlaceholderService, TransientJobsService],
})
export class JobsModule {}
