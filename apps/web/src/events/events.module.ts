import { Module } from '@nestjs/common';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { CardsModule } from '../cards/cards.module.ts';
import { EventsController } from './events.controller.ts';
import { EventsService } from './events.service.ts';
import { RecentChanges } from './recent-changes.ts';

@Module({
  imports: [CardStoreModule, CardsModule],
  controllers: [EventsController],
  providers: [EventsService, RecentChanges],
})
export class EventsModule {}
