import { Module } from '@nestjs/common';
import { BlocklistService } from './blocklist.service.ts';

@Module({ providers: [BlocklistService], exports: [BlocklistService] })
export class BlocklistModule {}
