import { Controller, Get, Header } from '@nestjs/common';
import { statusSchema } from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { StatusService } from './status.service.ts';

@Controller('v1/status')
export class StatusController {
  constructor(private readonly service: StatusService) {}

  @Get()
  @Header('cache-control', 'no-store')
  @Route({
    access: 'key',
    query: 'ignored',
    operation: {
      id: 'getStatus',
      summary: 'Get the status of the whole deployment',
      responses: { 200: ['The status.', statusSchema] },
    },
  })
  getStatus(@Context() context: RequestContext) {
    return this.service.read(context);
  }
}
