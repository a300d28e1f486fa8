import { Module } from '@nestjs/common';
import { BlocklistModule } from '../blocklist/blocklist.module.ts';
import { BatchRepository } from './batch.repository.ts';
import { CardListRepository } from './card-list.repository.ts';
import { CardSubscriptions } from './card-subscriptions.ts';
import { CardRepository } from './card.repository.ts';
import { CardSerializer } from './card.serializer.ts';
import { LastAccessTracker } from './last-access-tracker.ts';
import { PageRepository } from './page.repository.ts';
import { StoreUsageService } from './store-usage.service.ts';

@Module({
  imports: [BlocklistModule],
  providers: [
    BatchRepository,
    CardListRepository,
    CardRepository,
    CardSerializer,
    CardSubscriptions,
    LastAccessTracker,
    PageRepository,
    StoreUsageService,
  ],
  exports: [
    BatchRepository,
    CardListRepository,
    CardRepository,
    CardSerializer,
    CardSubscriptions,
    LastAccessTracker,
    PageRepository,
    StoreUsageService,
  ],
})
export class CardStoreModule {}
