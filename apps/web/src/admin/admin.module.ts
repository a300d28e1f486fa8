import { Module } from '@nestjs/common';
import { BlocklistModule } from '../blocklist/blocklist.module.ts';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { CardsModule } from '../cards/cards.module.ts';
import { AdminController } from './admin.controller.ts';
import { AdminService } from './admin.service.ts';
import { HostUsageService } from './host-usage.service.ts';

@Module({
  imports: [BlocklistModule, CardStoreModule, CardsModule],
  controllers: [AdminController],
  providers: [AdminService, HostUsageService],
})
export class AdminModule {}
