import { Module } from '@nestjs/common';
import { TemplateRenderer } from '#templates';
import { WebSettings } from '../settings.ts';
import { AssetsController } from './assets.controller.ts';
import { TemplateRepository } from './template.repository.ts';
import { TemplatesController } from './templates.controller.ts';
import { TemplatesService } from './templates.service.ts';

/**
 * Two are the fewest of which one client cannot occupy all. The chart's memory limit for web covers these and the one
 * for quarantined files, each at LINKCARD_TEMPLATE_BYTES.
 */
const CHECK_PROCESS_COUNT = 2;

@Module({
  controllers: [TemplatesController, AssetsController],
  providers: [
    TemplateRepository,
    TemplatesService,
    {
      provide: TemplateRenderer,
      inject: [WebSettings],
      useFactory: ({ templates }: WebSettings) =>
        new TemplateRenderer({ ...templates, maxProcesses: CHECK_PROCESS_COUNT }, { isShared: true }),
    },
  ],
  exports: [TemplatesService],
})
export class TemplatesModule {}
