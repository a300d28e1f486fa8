import { Controller, Get, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { EventsService } from './events.service.ts';

const MAX_IDS = 500;

const eventsQuerySchema = z.strictObject({
  id: z
    .union([z.string(), z.array(z.string())])
    .transform((lists) => [...new Set([lists].flat().flatMap((list) => list.split(',')))])
    .refine((ids) => ids.length <= MAX_IDS, { error: `takes ${MAX_IDS} ids at most` })
    .optional()
    .describe("Card ids, separated by commas. The stream then starts with each card's current state."),
});

@Controller('v1/events')
export class EventsController {
  constructor(private readonly service: EventsService) {}

  @Get()
  @Route({
    access: 'client',
    query: eventsQuerySchema,
    operation: {
      id: 'followEvents',
      summary: 'Stream changes to cards',
      responses: { 200: ['Events named card and deleted.', 'text/event-stream'] },
    },
  })
  streamEvents(@Context() context: RequestContext, @Query('id') ids: string[] | undefined, @Res() reply: FastifyReply) {
    return this.service.stream(context, ids, reply);
  }
}
