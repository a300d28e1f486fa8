import { Controller, Get, Header } from '@nestjs/common';
import { type Caller, callerSchema } from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { WebSettings } from '../settings.ts';

@Controller('v1/caller')
export class CallerController {
  constructor(private readonly settings: WebSettings) {}

  @Get()
  @Header('cache-control', 'no-store')
  @Route({
    access: 'key',
    operation: {
      id: 'getCaller',
      summary: 'Check a key',
      responses: { 200: ["The key's name and kind.", callerSchema] },
    },
  })
  getCaller(@Context() { client, isAdmin }: RequestContext): Caller {
    const { keys, isLocal } = this.settings.auth;
    const key = isAdmin && keys.length > 0 ? 'admin' : isLocal ? null : 'client';
    return { name: client, key, isAdmin };
  }
}
