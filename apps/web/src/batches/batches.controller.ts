import { Body, Controller, Delete, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { z } from 'zod';
import { batchPageSchema, batchRequestSchema, batchSchema } from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { waitQuerySchema } from '../cards/cards.schemas.ts';
import { Route } from '../http/route.ts';
import { BatchesService } from './batches.service.ts';

const pageQuerySchema = z.strictObject({
  offset: z.coerce.number().int().min(0).max(1_000_000).default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

type CreateBatchBody = z.infer<typeof batchRequestSchema>;
type PageQuery = z.infer<typeof pageQuerySchema>;

@Controller('v1/batches')
export class BatchesController {
  constructor(
    private readonly service: BatchesService,
    private readonly serializer: CardSerializer,
  ) {}

  @Post()
  @HttpCode(202)
  @Route({
    access: 'client',
    body: batchRequestSchema,
    operation: {
      id: 'createBatch',
      summary: 'Create many cards on the bulk lane',
      responses: { 202: ['The batch, committed.', batchSchema] },
    },
  })
  async createBatch(@Context() context: RequestContext, @Body() { urls, items, ...options }: CreateBatchBody) {
    const batch = await this.service.create(context, items ?? urls!.map((url) => ({ url })), options);
    context.reply.header('location', this.serializer.buildUrl(`/v1/batches/${batch.id}`));
    return batch;
  }

  @Get(':id')
  @Route({
    access: 'client',
    query: waitQuerySchema,
    operation: { id: 'getBatch', summary: "Get a batch's progress", responses: { 200: ['The batch.', batchSchema] } },
  })
  getBatch(@Context() context: RequestContext, @Param('id') id: string, @Query('wait') waitSeconds: number) {
    return this.service.getProgress(context, id, waitSeconds);
  }

  @Get(':id/results')
  @Route({
    access: 'client',
    query: pageQuerySchema,
    operation: {
      id: 'getBatchResults',
      summary: "List a batch's cards",
      responses: { 200: ['One page, in request order.', batchPageSchema] },
    },
  })
  getBatchResults(@Context() context: RequestContext, @Param('id') id: string, @Query() { offset, limit }: PageQuery) {
    return this.service.getResults(context, id, offset, limit);
  }

  @Delete(':id')
  @HttpCode(204)
  @Route({
    access: 'client',
    operation: { id: 'deleteBatch', summary: 'Delete a batch, and keep its cards', responses: { 204: ['Deleted.'] } },
  })
  deleteBatch(@Context() context: RequestContext, @Param('id') id: string) {
    return this.service.delete(context, id);
  }
}
