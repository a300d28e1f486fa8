import { Module } from '@nestjs/common';
import { BlocklistModule } from '../blocklist/blocklist.module.ts';
import { CardsModule } from '../cards/cards.module.ts';
import { JobsModule } from '../jobs/jobs.module.ts';
import { TemplatesModule } from '../templates/templates.module.ts';
import { InspectionController } from './inspection.controller.ts';
import { InspectionService } from './inspection.service.ts';
import { PageLoader } from './page-loader.ts';
import { TemplatePreviewService } from './template-preview.service.ts';

@Module({
  imports: [BlocklistModule, CardsModule, JobsModule, TemplatesModule],
  controllers: [InspectionController],
  providers: [InspectionService, PageLoader, TemplatePreviewService],
})
export class InspectionModule {}
