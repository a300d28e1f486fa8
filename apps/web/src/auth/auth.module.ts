import { Module } from '@nestjs/common';
import { RateLimitService } from './rate-limit.service.ts';

@Module({ providers: [RateLimitService], exports: [RateLimitService] })
export class AuthModule {}
