import { Body, Controller, Delete, Get, HttpCode, Param, Put } from '@nestjs/common';
import {
  savedTemplateSchema,
  templateListSchema,
  templateSchema,
  type TemplateSource,
  templateSourceSchema,
} from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { TemplatesService } from './templates.service.ts';

/** Fits the longest template with every character escaped. */
const MAX_BODY_BYTES = 1024 * 1024;

@Controller('v1/templates')
export class TemplatesController {
  constructor(private readonly service: TemplatesService) {}

  @Get()
  @Route({
    access: 'owner',
    operation: {
      id: 'listTemplates',
      summary: 'List templates',
      responses: { 200: ['Stored and built-in templates.', templateListSchema] },
    },
  })
  listTemplates(@Context() { client }: RequestContext) {
    return this.service.listTemplates(client);
  }

  @Put(':name')
  @Route({
    access: 'owner',
    body: templateSourceSchema,
    maxBodyBytes: MAX_BODY_BYTES,
    operation: {
      id: 'putTemplate',
      summary: 'Create or replace a template',
      responses: { 200: ['Stored.', savedTemplateSchema] },
    },
  })
  putTemplate(@Context() { client }: RequestContext, @Param('name') name: string, @Body() source: TemplateSource) {
    return this.service.putTemplate(client, name, source);
  }

  @Get(':name')
  @Route({
    access: 'owner',
    operation: { id: 'getTemplate', summary: 'Get a template', responses: { 200: ['The template.', templateSchema] } },
  })
  getTemplate(@Context() { client }: RequestContext, @Param('name') name: string) {
    return this.service.getTemplate(client, name);
  }

  @Delete(':name')
  @HttpCode(204)
  @Route({
    access: 'owner',
    operation: {
      id: 'deleteTemplate',
      summary: 'Delete a template, and keep its cards',
      responses: { 204: ['Deleted.'] },
    },
  })
  deleteTemplate(@Context() { client }: RequestContext, @Param('name') name: string) {
    return this.service.deleteFile(client, 'template', name);
  }
}
