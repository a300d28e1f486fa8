import { Module } from '@nestjs/common';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { CardsModule } from '../cards/cards.module.ts';
import { ImagesModule } from '../images/images.module.ts';
import { EvictionService } from './eviction.service.ts';
import { RetentionService } from './retention.service.ts';

@Module({
  imports: [CardStoreModule, CardsModule, ImagesModule],
  providers: [EvictionService, RetentionService],
})
export class RetentionModule {}
