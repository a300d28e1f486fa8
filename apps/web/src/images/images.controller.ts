import { Controller, Get, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Route } from '../http/route.ts';
import { sendImage } from './send-image.ts';
import { ImagesService } from './images.service.ts';

@Controller('v1/images')
export class ImagesController {
  constructor(private readonly service: ImagesService) {}

  @Get(':file')
  @Route({
    access: 'open',
    query: 'ignored',
    operation: {
      id: 'getImage',
      summary: 'Get a stored image',
      responses: { 200: ['The image, which never changes.', 'image/*'] },
    },
  })
  async getImage(@Param('file') file: string, @Res() reply: FastifyReply) {
    sendImage(reply, await this.service.get(file), 'public, max-age=31536000, immutable');
  }
}
