import { Module } from '@nestjs/common';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { CardsModule } from '../cards/cards.module.ts';
import { ImagesModule } from '../images/images.module.ts';
import { CompatController } from './compat.controller.ts';
import { CompatService } from './compat.service.ts';

@Module({
  imports: [CardStoreModule, CardsModule, ImagesModule],
  controllers: [CompatController],
  providers: [CompatService],
})
export class CompatModule {}
