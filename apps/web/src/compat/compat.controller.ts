import { Controller, Get, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route, type RouteDeclaration } from '../http/route.ts';
import { CompatService } from './compat.service.ts';
import { EDITORJS_TIMEOUT_MS, editorjsQuerySchema, toEditorjsError, toEditorjsResponse } from './editorjs.ts';
import {
  IFRAMELY_TIMEOUT_MS,
  type IframelyQuery,
  iframelyQuerySchema,
  toIframelyError,
  toIframelyResponse,
} from './iframely.ts';
import { toJsonBody } from './link-preview.ts';
import { type MicrolinkQuery, microlinkQuerySchema, toPreviewRequest } from './microlink-query.ts';
import { toMicrolinkError, toMicrolinkResponse } from './microlink.ts';
import { toThumbnailOptions, type OembedQuery, oembedQuerySchema, toOembedError, toOembedResponse } from './oembed.ts';
import {
  getSummalyTimeoutMs,
  type SummalyQuery,
  summalyQuerySchema,
  toSummalyError,
  toSummalyResponse,
} from './summaly.ts';

const PreviewRoute = (id: string, protocol: string, query: z.ZodType, formatError: RouteDeclaration['formatError']) =>
  Route({
    access: 'preview',
    query,
    formatError,
    operation: {
      id,
      summary: `Get a preview in the format of ${protocol}`,
      responses: { 200: ['The preview.', 'application/json'] },
    },
  });

@Controller('v1')
export class CompatController {
  constructor(private readonly service: CompatService) {}

  @Get('iframely')
  @PreviewRoute('iframely', 'Iframely', iframelyQuerySchema, toIframelyError)
  getIframely(@Context() context: RequestContext, @Query() query: IframelyQuery, @Res() reply: FastifyReply) {
    const request = { url: query.url, timeoutMs: IFRAMELY_TIMEOUT_MS, requireComplete: true };
    return this.service.respond(context, reply, request, (preview) => toJsonBody(toIframelyResponse(preview, query)));
  }

  @Get('oembed')
  @PreviewRoute('oembed', 'oEmbed', oembedQuerySchema, toOembedError)
  getOembed(@Context() context: RequestContext, @Query() query: OembedQuery, @Res() reply: FastifyReply) {
    // Older versions of Outline call this endpoint.
    const request = {
      url: query.url,
      options: toThumbnailOptions(query),
      timeoutMs: IFRAMELY_TIMEOUT_MS,
      requireComplete: true,
    };
    return this.service.respond(context, reply, request, (preview) => toOembedResponse(preview, query));
  }

  @Get('editorjs')
  @PreviewRoute('editorjs', "Editor.js's link tool", editorjsQuerySchema, toEditorjsError)
  getEditorjs(@Context() context: RequestContext, @Query('url') url: string, @Res() reply: FastifyReply) {
    const request = { url, timeoutMs: EDITORJS_TIMEOUT_MS, requireComplete: true };
    return this.service.respond(context, reply, request, (preview) => toJsonBody(toEditorjsResponse(preview)));
  }

  @Get('summaly')
  @PreviewRoute('summaly', 'summaly', summalyQuerySchema, toSummalyError)
  getSummaly(@Context() context: RequestContext, @Query() query: SummalyQuery, @Res() reply: FastifyReply) {
    const request = {
      url: query.url,
      options: { language: query.lang },
      timeoutMs: getSummalyTimeoutMs(query),
      requireComplete: true,
    };
    return this.service.respond(context, reply, request, (preview) => toJsonBody(toSummalyResponse(preview)));
  }

  @Get('summaly/:key')
  @PreviewRoute('summalyWithKey', 'summaly, with the key in the path', summalyQuerySchema, toSummalyError)
  getSummalyWithKey(@Context() context: RequestContext, @Query() query: SummalyQuery, @Res() reply: FastifyReply) {
    return this.getSummaly(context, query, reply);
  }

  @Get('microlink')
  @PreviewRoute('microlink', 'Microlink', microlinkQuerySchema, toMicrolinkError)
  getMicrolink(@Context() context: RequestContext, @Query() query: MicrolinkQuery, @Res() reply: FastifyReply) {
    return this.service.respond(context, reply, toPreviewRequest(query), (preview) =>
      toMicrolinkResponse(preview, query),
    );
  }
}
