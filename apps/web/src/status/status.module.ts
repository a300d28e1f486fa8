import { Module } from '@nestjs/common';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { JobsModule } from '../jobs/jobs.module.ts';
import { CallerController } from './caller.controller.ts';
import { StatusController } from './status.controller.ts';
import { StatusService } from './status.service.ts';

@Module({
  imports: [CardStoreModule, JobsModule],
  controllers: [StatusController, CallerController],
  providers: [StatusService],
})
export class StatusModule {}
