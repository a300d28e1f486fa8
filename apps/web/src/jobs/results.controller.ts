import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import type { Result } from '#contracts';
import { OnQueue } from '#messaging';
import { ResultsService } from './results.service.ts';
import { TransientJobsService } from './transient-jobs.service.ts';

@Controller()
export class ResultsController {
  constructor(
    private readonly results: ResultsService,
    private readonly transientJobs: TransientJobsService,
  ) {}

  @OnQueue('result', { prefetch: 256 })
  store(@Payload() result: Result): Promise<void> {
    return result.lease.isTransient ? this.transientJobs.deliver(result) : this.results.store(result);
  }
}
