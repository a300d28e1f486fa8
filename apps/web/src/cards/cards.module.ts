import { Module } from '@nestjs/common';
import { AuthModule } from '../auth/auth.module.ts';
import { BlocklistModule } from '../blocklist/blocklist.module.ts';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { ImagesModule } from '../images/images.module.ts';
import { JobsModule } from '../jobs/jobs.module.ts';
import { TemplatesModule } from '../templates/templates.module.ts';
import { WebhooksModule } from '../webhooks/webhooks.module.ts';
import { AdmissionService } from './admission.service.ts';
import { BatchExpander } from './batch-expander.ts';
import { CardDeletionService } from './card-deletion.service.ts';
import { CardListService } from './card-list.service.ts';
import { CardsController } from './cards.controller.ts';
import { CardsService } from './cards.service.ts';
import { JobEnqueuer } from './job-enqueuer.ts';
import { RenderController } from './render.controller.ts';
import { RenderService } from './render.service.ts';

@Module({
  imports: [AuthModule, BlocklistModule, CardStoreModule, ImagesModule, JobsModule, TemplatesModule, WebhooksModule],
  controllers: [CardsController, RenderController],
  providers: [
    AdmissionService,
    BatchExpander,
    CardDeletionService,
    CardListService,
    CardsService,
    JobEnqueuer,
    RenderService,
  ],
  exports: [AdmissionService, BatchExpander, CardDeletionService, CardListService, CardsService],
})
export class CardsModule {}
