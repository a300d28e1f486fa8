import { Module } from '@nestjs/common';
import { UiController } from './ui.controller.ts';

@Module({ controllers: [UiController] })
export class UiModule {}
