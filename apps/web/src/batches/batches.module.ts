import { Module } from '@nestjs/common';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { CardsModule } from '../cards/cards.module.ts';
import { HttpModule } from '../http/http.module.ts';
import { TemplatesModule } from '../templates/templates.module.ts';
import { BatchCreationService } from './batch-creation.service.ts';
import { BatchesController } from './batches.controller.ts';
import { BatchesService } from './batches.service.ts';

@Module({
  imports: [CardStoreModule, CardsModule, HttpModule, TemplatesModule],
  controllers: [BatchesController],
  providers: [BatchCreationService, BatchesService],
})
export class BatchesModule {}
