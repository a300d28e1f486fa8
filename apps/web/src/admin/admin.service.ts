import { Injectable } from '@nestjs/common';
import type { AdminCardList, AdminCardListQuery, BlockedHostList, HostUsage, PurgeResult } from '#contracts';
import { log } from '#telemetry';
import type { RequestContext } from '../auth/request-context.ts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { parseHost } from '../blocklist/parse-host.ts';
import { CardListRepository } from '../card-store/card-list.repository.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { BatchExpander } from '../cards/batch-expander.ts';
import { CardDeletionService } from '../cards/card-deletion.service.ts';
import { CardListService } from '../cards/card-list.service.ts';
import { HostUsageService } from './host-usage.service.ts';

const PURGE_CHUNK_SIZE = 1000;

@Injectable()
export class AdminService {
  constructor(
    private readonly cardList: CardListService,
    private readonly cardListRepository: CardListRepository,
    private readonly serializer: CardSerializer,
    private readonly deletion: CardDeletionService,
    private readonly blocklist: BlocklistService,
    private readonly batches: BatchExpander,
    private readonly hostUsage: HostUsageService,
  ) {}

  /** Shows a blocked host's cards as they are stored, so that they can be reviewed before a purge. */
  listCards(context: RequestContext, query: AdminCardListQuery): Promise<AdminCardList> {
    logAction(context, 'list cards', { host: query.host && parseHost(query.host), client: query.client });
    return this.cardList.list(query, (row) => ({ ...this.serializer.serializeUnmasked(row), client: row.client }));
  }

  async getHostUsage(context: RequestContext, hostParameter: string, client: string | undefined): Promise<HostUsage> {
    const host = parseHost(hostParameter);
    logAction(context, 'count cards', { host, client });
    await this.batches.expandAll(client);
    return this.hostUsage.count(host, client);
  }

  async purgeCards(context: RequestContext, hostParameter: string, client: string | undefined): Promise<PurgeResult> {
    const host = parseHost(hostParameter);
    let deleted = 0;
    try {
      await this.batches.expandAll(client);
      for await (const ids of this.cardListRepository.iterateIdsOfHost(host, client, PURGE_CHUNK_SIZE)) {
        deleted += await this.deletion.deleteCards(ids);
      }
    } finally {
      logAction(context, 'purge cards', { host, client, deleted });
    }
    return { deleted };
  }

  listBlockedHosts(context: RequestContext): Promise<BlockedHostList> {
    logAction(context, 'list blocked hosts');
    return this.blocklist.list();
  }

  async blockHost(context: RequestContext, hostParameter: string): Promise<void> {
    const host = parseHost(hostParameter);
    await this.blocklist.block(host, context.client);
    logAction(context, 'block host', { host });
  }

  async unblockHost(context: RequestContext, hostParameter: string): Promise<void> {
    const host = parseHost(hostParameter);
    await this.blocklist.unblock(host);
    logAction(context, 'unblock host', { host });
  }
}

function logAction({ client: admin }: RequestContext, action: string, fields = {}): void {
  log.info({ admin, action, ...fields }, 'admin action');
}
