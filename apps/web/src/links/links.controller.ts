import { Body, Controller, Get, HttpCode, Param, Post } from '@nestjs/common';
import { cardRequestSchema, type SignedLinkRequest, signedLinkRequestSchema, signedLinkSchema } from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { LinksService } from './links.service.ts';

@Controller('v1')
export class LinksController {
  constructor(private readonly service: LinksService) {}

  @Post('signed-links')
  @HttpCode(200)
  @Route({
    access: 'owner',
    body: signedLinkRequestSchema,
    operation: {
      id: 'signLink',
      summary: 'Sign an image link that needs no key',
      responses: { 200: ['The link. Nothing is fetched or stored.', signedLinkSchema] },
    },
  })
  signLink(@Context() context: RequestContext, @Body() request: SignedLinkRequest) {
    return this.service.sign(context, request);
  }

  @Get('cards/:id/request')
  @Route({
    access: 'client',
    operation: {
      id: 'getCardRequest',
      summary: 'Get the request that makes a card',
      responses: { 200: ['A body for POST /v1/cards.', cardRequestSchema.pick({ url: true }).loose()] },
    },
  })
  getCardRequest(@Context() context: RequestContext, @Param('id') id: string) {
    return this.service.getCardRequest(context, id);
  }
}
