import { Body, Controller, Delete, Get, HttpCode, Param, Post, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import {
  type CardListQuery,
  cardListQuerySchema,
  cardListSchema,
  cardRequestSchema,
  cardSchema,
  isFinished,
} from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import type { CardRow } from '../database/tables.ts';
import { type Responses, Route } from '../http/route.ts';
import { CardListService } from './card-list.service.ts';
import { urlQuerySchema, type WaitOptions, waitOptionsSchema } from './cards.schemas.ts';
import { CardsService } from './cards.service.ts';

const CARD_RESPONSES: Responses = {
  200: ['The card, ready or failed.', cardSchema],
  202: ['The card, committed and still in progress.', cardSchema],
};

type CreateCardBody = z.infer<typeof cardRequestSchema>;

@Controller('v1/cards')
export class CardsController {
  constructor(
    private readonly service: CardsService,
    private readonly cardList: CardListService,
    private readonly serializer: CardSerializer,
  ) {}

  @Post()
  @Route({
    access: 'client',
    query: waitOptionsSchema,
    body: cardRequestSchema,
    operation: { id: 'createCard', summary: 'Create a card, or get the stored one', responses: CARD_RESPONSES },
  })
  async createCard(
    @Context() context: RequestContext,
    @Body() body: CreateCardBody,
    @Query() waitOptions: WaitOptions,
    @Res() reply: FastifyReply,
  ) {
    this.send(reply, await this.service.requestCard(context, body.url, body, waitOptions, { postsWebhook: true }));
  }

  @Get(':id')
  @Route({
    access: 'client',
    query: waitOptionsSchema,
    operation: { id: 'getCard', summary: 'Get a card', responses: CARD_RESPONSES },
  })
  async getCard(
    @Context() context: RequestContext,
    @Param('id') id: string,
    @Query() waitOptions: WaitOptions,
    @Res() reply: FastifyReply,
  ) {
    this.send(reply, await this.service.get(context, id, waitOptions));
  }

  @Get()
  @Route({
    access: 'owner',
    query: cardListQuerySchema,
    operation: {
      id: 'listCards',
      summary: 'List, filter and search cards',
      responses: { 200: ['One page, newest first.', cardListSchema] },
    },
  })
  listCards(@Context() context: RequestContext, @Query() query: CardListQuery) {
    return this.cardList.listOwn(context, query);
  }

  @Delete(':id')
  @HttpCode(204)
  @Route({
    access: 'owner',
    operation: { id: 'deleteCard', summary: 'Delete a card and its images', responses: { 204: ['Deleted.'] } },
  })
  deleteCard(@Context() context: RequestContext, @Param('id') id: string) {
    return this.service.delete(context, id);
  }

  @Delete()
  @HttpCode(204)
  @Route({
    access: 'owner',
    query: urlQuerySchema,
    operation: {
      id: 'deleteUrl',
      summary: 'Delete every card of a URL',
      responses: { 204: ['Deleted, or there was none.'] },
    },
  })
  deleteCardsByUrl(@Context() context: RequestContext, @Query('url') url: string) {
    return this.service.deleteByUrl(context, url);
  }

  /** Stored cards and images are sent through `@Res()`, because Nest's handling of a returned value costs CPU. */
  private send(reply: FastifyReply, card: CardRow): void {
    if (isFinished(card.status) || this.serializer.getBlockedParts(card).page) reply.code(200);
    else reply.code(202).header('location', this.serializer.buildUrl(`/v1/cards/${card.id}`));
    reply
      .header('cache-control', 'no-store')
      .type('application/json; charset=utf-8')
      .send(this.serializer.toJson(card));
  }
}
