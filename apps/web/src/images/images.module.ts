import { Module } from '@nestjs/common';
import { BlocklistModule } from '../blocklist/blocklist.module.ts';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { BucketStore } from './bucket-store.ts';
import { ImageRepository } from './image.repository.ts';
import { ImagesController } from './images.controller.ts';
import { ImagesService } from './images.service.ts';

@Module({
  imports: [BlocklistModule, CardStoreModule],
  controllers: [ImagesController],
  providers: [BucketStore, ImageRepository, ImagesService],
  exports: [BucketStore, ImageRepository],
})
export class ImagesModule {}
