import { Injectable, type OnModuleInit } from '@nestjs/common';
import { isFinished } from '#contracts';
import { log } from '#telemetry';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import { WebSettings } from '../settings.ts';
import { Database } from '../database/database.ts';
import type { DeliveryRow } from '../database/tables.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';
import { POST_TIMEOUT_MS, postWebhook } from './post-webhook.ts';
import type { WebhookEndpoint } from './settings.ts';

const POLL_INTERVAL_MS = 200;
const MAX_CONCURRENT_POSTS = 16;
/** A claimed delivery is due again after this, in case web exited during the post. */
const CLAIM_MS = POST_TIMEOUT_MS + 3000;
const MAX_RETRY_AFTER_MS = 86_400_000;
/** After each failed attempt. They add up to about three days. */
const BACKOFF_SECONDS = [1, 5, 30, 120, 600, 1800, 7200, 18_000, 36_000, 72_000, 86_400];

/** Posts finished cards. Each client has its own loop, so a dead endpoint blocks no other. */
@Injectable()
export class WebhookSender implements OnModuleInit {
  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly cards: CardRepository,
    private readonly serializer: CardSerializer,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    for (const [client, endpoint] of this.settings.webhooks) {
      let inFlight = 0;
      const periodicTask = this.periodicTasks.schedule(POLL_INTERVAL_MS, `post webhooks of ${client}`, async () => {
        for (const delivery of await this.claim(client, MAX_CONCURRENT_POSTS - inFlight)) {
          inFlight++;
          void this.deliver(delivery, endpoint)
            .catch((err: unknown) => log.warn({ err, client }, 'a webhook is retried when its claim expires'))
            .then((delivered) => {
              inFlight--;
              if (delivered) periodicTask.wake();
            });
        }
      });
    }
  }

  private async claim(client: string, limit: number): Promise<DeliveryRow[]> {
    const { sql } = this.database;
    const now = Date.now();
    const query = sql.selectFrom('deliveries').select('id').where('client', '=', client).where('due_at', '<=', now);
    const ids = (await this.database.read(query.orderBy('due_at').limit(limit))).map(({ id }) => id);
    if (ids.length === 0) return [];
    const unclaimed = sql.updateTable('deliveries').where('id', 'in', ids).where('due_at', '<=', now);
    return this.database.write(unclaimed.set({ due_at: now + CLAIM_MS }).returningAll());
  }

  private async deliver(delivery: DeliveryRow, endpoint: WebhookEndpoint): Promise<boolean> {
    const { id, client, attempts } = delivery;
    const row = await this.cards.findById(delivery.card_id);
    // A failed card that has a new job is posted after the claim expires.
    if (!row || !isFinished(row.status)) return false;
    const card = this.serializer.serialize(row);
    const data = { reference: JSON.parse(delivery.reference) as unknown, card };
    const failure = await postWebhook(
      endpoint,
      id,
      JSON.stringify({ type: `card.${card.status}`, timestamp: card.updatedAt, data }),
    );

    const { sql } = this.database;
    const backoffSeconds = failure?.retryAfterMs === null ? undefined : BACKOFF_SECONDS[attempts];
    if (failure && backoffSeconds) {
      const backoffMs = Math.ceil(backoffSeconds * (1000 + 200 * Math.random()));
      const due_at = Date.now() + Math.max(backoffMs, Math.min(failure.retryAfterMs!, MAX_RETRY_AFTER_MS));
      await this.database.write(
        sql
          .updateTable('deliveries')
          .set({ due_at, attempts: attempts + 1 })
          .where('id', '=', id),
      );
    } else {
      await this.database.write(sql.deleteFrom('deliveries').where('id', '=', id));
    }
    if (failure)
      log.warn({ client, cardId: card.id, reason: failure.reason, willRetry: !!backoffSeconds }, 'a webhook failed');
    return !failure;
  }
}
