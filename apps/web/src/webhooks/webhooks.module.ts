import { Module } from '@nestjs/common';
import { CardStoreModule } from '../card-store/card-store.module.ts';
import { WebhookSender } from './webhook-sender.ts';
import { WebhookSubscriptions } from './webhook-subscriptions.ts';

@Module({
  imports: [CardStoreModule],
  providers: [WebhookSender, WebhookSubscriptions],
  exports: [WebhookSubscriptions],
})
export class WebhooksModule {}
