import { Module } from '@nestjs/common';
import { CardsModule } from '../cards/cards.module.ts';
import { TemplatesModule } from '../templates/templates.module.ts';
import { LinksController } from './links.controller.ts';
import { LinksService } from './links.service.ts';

@Module({ imports: [CardsModule, TemplatesModule], controllers: [LinksController], providers: [LinksService] })
export class LinksModule {}
