import { type DynamicModule, Module } from '@nestjs/common';
import { Browser, type BrowserSettings } from '#browser';
import { BrowseController } from './browse.controller.ts';
import { BrowseService } from './browse.service.ts';

@Module({ controllers: [BrowseController], providers: [BrowseService] })
export class BrowserModule {
  static with(settings: BrowserSettings): DynamicModule {
    return { module: BrowserModule, providers: [{ provide: Browser, useFactory: () => new Browser(settings) }] };
  }
}
