import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { MIB } from '#config';
import {
  type InspectionRequest,
  inspectionRequestSchema,
  inspectionSchema,
  type TemplatePreviewRequest,
  templatePreviewRequestSchema,
  templatePreviewSchema,
} from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { InspectionService } from './inspection.service.ts';
import { TemplatePreviewService } from './template-preview.service.ts';

@Controller('v1')
export class InspectionController {
  constructor(
    private readonly inspections: InspectionService,
    private readonly templatePreviews: TemplatePreviewService,
  ) {}

  @Post('inspections')
  @HttpCode(200)
  @Route({
    access: 'client',
    isLongPoll: true,
    body: inspectionRequestSchema,
    operation: {
      id: 'inspectUrl',
      summary: 'Fetch a URL and explain its preview',
      responses: { 200: ['The report, also for a dead link. Nothing is stored.', inspectionSchema] },
    },
  })
  inspectUrl(@Context() context: RequestContext, @Body() request: InspectionRequest) {
    return this.inspections.inspect(context, request);
  }

  @Post('template-previews')
  @HttpCode(200)
  @Route({
    access: 'owner',
    isLongPoll: true,
    body: templatePreviewRequestSchema,
    maxBodyBytes: MIB,
    operation: {
      id: 'previewTemplate',
      summary: 'Render a template without storing it',
      responses: { 200: ['The image and its warnings.', templatePreviewSchema] },
    },
  })
  previewTemplate(@Context() context: RequestContext, @Body() request: TemplatePreviewRequest) {
    return this.templatePreviews.render(context, request);
  }
}
