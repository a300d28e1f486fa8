import { type DynamicModule, Module } from '@nestjs/common';
import { LaneSemaphore } from '#async';
import { createRenderer, type RenderSettings } from '#rendering';
import { TemplateRenderer, type TemplateSettings } from '#templates';
import { LoadMonitor } from './load-monitor.ts';
import { RenderController } from './render.controller.ts';
import { RENDERER, RenderService } from './render.service.ts';
import { TemplateService } from './template.service.ts';

@Module({ controllers: [RenderController], providers: [RenderService, TemplateService, LoadMonitor] })
export class RendererModule {
  static with(settings: RenderSettings, templateSettings: TemplateSettings): DynamicModule {
    return {
      module: RendererModule,
      providers: [
        { provide: LaneSemaphore, useValue: new LaneSemaphore(settings.concurrency) },
        { provide: RENDERER, useFactory: () => createRenderer(settings) },
        { provide: TemplateRenderer, useFactory: () => new TemplateRenderer(templateSettings, { isShared: true }) },
      ],
    };
  }
}
