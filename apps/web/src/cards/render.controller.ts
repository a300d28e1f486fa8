import { Controller, Get, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { sendImage } from '../images/send-image.ts';
import { type RenderQuery, renderQuerySchema } from './cards.schemas.ts';
import { RenderService } from './render.service.ts';

@Controller('v1/render')
export class RenderController {
  constructor(private readonly service: RenderService) {}

  @Get()
  @Route({
    access: 'signed',
    query: renderQuerySchema,
    operation: {
      id: 'render',
      summary: "Get a URL's card image",
      responses: { 200: ['The image. For a failed card, a placeholder and a Linkcard-Error header.', 'image/*'] },
    },
  })
  async renderCard(@Context() context: RequestContext, @Query() query: RenderQuery, @Res() reply: FastifyReply) {
    const { image, errorCode, maxAgeSeconds } = await this.service.render(context, query);
    if (errorCode) reply.header('linkcard-error', errorCode);
    const scope = reply.request.headers.authorization ? 'private' : 'public';
    sendImage(reply, image, `${scope}, max-age=${maxAgeSeconds}`);
  }
}
