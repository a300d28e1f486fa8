import { Controller } from '@nestjs/common';
import { Ctx, Payload } from '@nestjs/microservices';
import type { RenderJob } from '#contracts';
import { type Delivery, OnQueue } from '#messaging';
import { RenderService } from './render.service.ts';
import { TemplateService } from './template.service.ts';

/** Jobs that wait in this process for a permit. The rest stay in the broker for other renderers. */
const prefetch = 4;

@Controller()
export class RenderController {
  constructor(
    private readonly renders: RenderService,
    private readonly templates: TemplateService,
  ) {}

  @OnQueue('render.live', { prefetch })
  live(@Payload() job: RenderJob, @Ctx() delivery: Delivery): Promise<void> {
    return this.selectService(job).render(job, delivery);
  }

  @OnQueue('render.bulk', { prefetch })
  bulk(@Payload() job: RenderJob, @Ctx() delivery: Delivery): Promise<void> {
    return this.selectService(job).render(job, delivery);
  }

  private selectService({ template, placeholder }: RenderJob) {
    return template && !placeholder ? this.templates : this.renders;
  }
}
