import { Controller, Delete, Get, HttpCode, Param, Put, Query } from '@nestjs/common';
import type { z } from 'zod';
import {
  type AdminCardListQuery,
  adminCardListQuerySchema,
  adminCardListSchema,
  blockedHostListSchema,
  hostUsageSchema,
  purgeResultSchema,
} from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { AdminService } from './admin.service.ts';

const purgeQuerySchema = adminCardListQuerySchema.pick({ host: true, client: true }).required({ host: true });
type PurgeQuery = z.infer<typeof purgeQuerySchema>;

@Controller('v1/admin')
export class AdminController {
  constructor(private readonly service: AdminService) {}

  @Get('cards')
  @Route({
    access: 'admin',
    query: adminCardListQuerySchema,
    operation: {
      id: 'listAllCards',
      summary: "List every client's cards",
      responses: { 200: ['One page, newest first.', adminCardListSchema] },
    },
  })
  listCards(@Context() context: RequestContext, @Query() query: AdminCardListQuery) {
    return this.service.listCards(context, query);
  }

  @Delete('cards')
  @Route({
    access: 'admin',
    query: purgeQuerySchema,
    operation: {
      id: 'purgeHost',
      summary: "Delete every client's cards of a host",
      responses: { 200: ['Deleted.', purgeResultSchema] },
    },
  })
  purgeCards(@Context() context: RequestContext, @Query() { host, client }: PurgeQuery) {
    return this.service.purgeCards(context, host, client);
  }

  @Get('hosts/:host')
  @Route({
    access: 'admin',
    query: adminCardListQuerySchema.pick({ client: true }),
    operation: {
      id: 'getHostUsage',
      summary: 'Count the cards that a purge or a block would affect',
      responses: { 200: ['The counts.', hostUsageSchema] },
    },
  })
  getHostUsage(@Context() context: RequestContext, @Param('host') host: string, @Query('client') client?: string) {
    return this.service.getHostUsage(context, host, client);
  }

  @Get('blocked-hosts')
  @Route({
    access: 'admin',
    operation: {
      id: 'listBlockedHosts',
      summary: 'List the blocked hosts',
      responses: { 200: ['The hosts.', blockedHostListSchema] },
    },
  })
  listBlockedHosts(@Context() context: RequestContext) {
    return this.service.listBlockedHosts(context);
  }

  @Put('blocked-hosts/:host')
  @HttpCode(204)
  @Route({
    access: 'admin',
    operation: { id: 'blockHost', summary: 'Block a host and its subdomains', responses: { 204: ['Blocked.'] } },
  })
  blockHost(@Context() context: RequestContext, @Param('host') host: string) {
    return this.service.blockHost(context, host);
  }

  @Delete('blocked-hosts/:host')
  @HttpCode(204)
  @Route({
    access: 'admin',
    operation: {
      id: 'unblockHost',
      summary: 'Unblock a host',
      responses: { 204: ['Unblocked, or it was not blocked.'] },
    },
  })
  unblockHost(@Context() context: RequestContext, @Param('host') host: string) {
    return this.service.unblockHost(context, host);
  }
}
