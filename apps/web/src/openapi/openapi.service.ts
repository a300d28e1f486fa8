import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, RouteOptions } from 'fastify';
import { WebSettings } from '../settings.ts';
import { buildOpenApiDocument } from './document.ts';

/** Generates the OpenAPI document from the `@Route` declarations of the registered routes. */
@Injectable()
export class OpenApiService {
  private readonly routes: RouteOptions[] = [];
  private document: object | undefined;

  constructor(
    private readonly settings: WebSettings,
    { httpAdapter }: HttpAdapterHost,
  ) {
    // In the constructor, because Nest registers routes before it calls onModuleInit.
    httpAdapter.getInstance<FastifyInstance>().addHook('onRoute', (route) => void this.routes.push(route));
  }

  getDocument(): object {
    return (this.document ??= buildOpenApiDocument(this.routes, this.settings.publicUrl));
  }
}
