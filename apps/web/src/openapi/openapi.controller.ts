import { Controller, Get } from '@nestjs/common';
import { Route } from '../http/route.ts';
import { OpenApiService } from './openapi.service.ts';

@Controller('v1/openapi.json')
export class OpenApiController {
  constructor(private readonly service: OpenApiService) {}

  @Get()
  @Route({ access: 'open', query: 'ignored' })
  getDocument() {
    return this.service.getDocument();
  }
}
