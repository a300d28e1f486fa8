import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CompiledQuery } from 'kysely';
import pg from 'pg';
import { log } from '#telemetry';
import { splitIntoChunks } from '#async';
import type { Notification, NotificationListener, Query } from './database.ts';

const CHANNEL = 'linkcard';
/** Keeps a payload under PostgreSQL's limit of 8,000 bytes. */
const ITEMS_PER_NOTIFICATION = 30;
const PING_MS = 1000;

/** Notifies the other replicas of changes, by LISTEN and NOTIFY, which take effect at the commit. */
export class PostgresNotifier {
  private senderId = randomUUID();
  private listener: NotificationListener | undefined;
  private readonly closing = new AbortController();
  private listening: Promise<void> | undefined;

  constructor(private readonly config: pg.ClientConfig) {}

  buildNotifyQueries({ cards, images, isBlocklistChanged }: Notification): Query[] {
    const parts: Notification[] = [
      ...splitIntoChunks(cards, ITEMS_PER_NOTIFICATION).map((some) => ({ cards: some, images: [] })),
      ...splitIntoChunks(images, ITEMS_PER_NOTIFICATION).map((some) => ({ cards: [], images: some })),
      ...(isBlocklistChanged ? [{ cards: [], images: [], isBlocklistChanged }] : []),
    ];
    if (parts.length === 0) return [];
    const payloads = parts.map((part) => this.senderId + JSON.stringify(part));
    return [CompiledQuery.raw(`select pg_notify('${CHANNEL}', payload) from unnest($1::text[]) payload`, [payloads])];
  }

  /**
   * A commit without a response may have succeeded, or may still succeed. Its notifications are emitted now, and
   * again if they arrive: with a new `senderId`, they count as another replica's.
   */
  reportUnknownCommit(notifications: Notification[]): void {
    this.senderId = randomUUID();
    for (const notification of notifications) this.listener?.onNotification(notification);
  }

  listen(listener: NotificationListener): void {
    this.listener = listener;
    this.listening = this.listenLoop(listener);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.listening;
  }

  private async listenLoop(listener: NotificationListener): Promise<void> {
    while (!this.closing.signal.aborted) {
      const client = new pg.Client({ ...this.config, query_timeout: 3 * PING_MS });
      client.on('error', () => listener.onListening(false));
      client.on('notification', ({ payload = '' }) => {
        if (payload.startsWith(this.senderId)) return;
        try {
          listener.onNotification(JSON.parse(payload.slice(this.senderId.length)) as Notification);
        } catch (error) {
          // Any session can notify this channel.
          log.warn({ errorType: (error as Error).name }, 'ignored an invalid notification');
        }
      });
      try {
        await client.connect();
        await client.query(`listen ${CHANNEL}`);
        listener.onListening(true);
        // Without a ping, a stalled connection is indistinguishable from an idle one.
        for (;;) await sleep(PING_MS, undefined, { signal: this.closing.signal }).then(() => client.query(''));
      } catch {
        listener.onListening(false);
        void client.end();
        await sleep(PING_MS / 2, undefined, { signal: this.closing.signal }).catch(() => {});
      }
    }
  }
}
