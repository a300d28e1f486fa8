import { Body, Controller, Delete, Get, Header, HttpCode, Param, Put, StreamableFile } from '@nestjs/common';
import { assetListSchema, assetSchema, MAX_ASSET_BYTES } from '#contracts';
import { Context, type RequestContext } from '../auth/request-context.ts';
import { Route } from '../http/route.ts';
import { TemplatesService } from './templates.service.ts';

@Controller('v1/assets')
export class AssetsController {
  constructor(private readonly service: TemplatesService) {}

  @Get()
  @Route({
    access: 'owner',
    operation: { id: 'listAssets', summary: 'List assets', responses: { 200: ['The assets.', assetListSchema] } },
  })
  listAssets(@Context() { client }: RequestContext) {
    return this.service.listAssets(client);
  }

  @Put(':name')
  @Route({
    access: 'owner',
    hasBinaryBody: true,
    maxBodyBytes: MAX_ASSET_BYTES,
    operation: {
      id: 'putAsset',
      summary: 'Create or replace a font or an image',
      responses: { 200: ['Stored.', assetSchema] },
    },
  })
  putAsset(@Context() { client }: RequestContext, @Param('name') name: string, @Body() bytes: Uint8Array | undefined) {
    return this.service.putAsset(client, name, bytes);
  }

  /** A download, because an SVG could otherwise run scripts on this origin. */
  @Get(':name')
  @Header('content-security-policy', "sandbox; default-src 'none'")
  @Header('x-content-type-options', 'nosniff')
  @Route({
    access: 'owner',
    operation: { id: 'getAsset', summary: 'Download an asset', responses: { 200: ['The file, as uploaded.', '*/*'] } },
  })
  async getAsset(@Context() { client }: RequestContext, @Param('name') name: string) {
    const { bytes, content_type: type } = await this.service.getAsset(client, name);
    return new StreamableFile(bytes, { type, disposition: 'attachment' });
  }

  @Delete(':name')
  @HttpCode(204)
  @Route({
    access: 'owner',
    operation: { id: 'deleteAsset', summary: 'Delete an asset', responses: { 204: ['Deleted.'] } },
  })
  deleteAsset(@Context() { client }: RequestContext, @Param('name') name: string) {
    return this.service.deleteFile(client, 'asset', name);
  }
}
