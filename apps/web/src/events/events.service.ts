import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { splitIntoChunks } from '#async';
import { assertNotAnonymous, type RequestContext } from '../auth/request-context.ts';
import { type CardSubscriber, CardSubscriptions } from '../card-store/card-subscriptions.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { CardsService } from '../cards/cards.service.ts';
import { Database } from '../database/database.ts';
import { isId } from '../database/random-id.ts';
import { onResponseClosed } from '../http/on-response-closed.ts';
import { openEventStream } from './event-stream.ts';
import { RecentChanges } from './recent-changes.ts';

/** A stream resumes this long before its end, for changes that were committed and not yet sent. */
const RESUME_OVERLAP_MS = 5000;
const READ_CONCURRENCY = 100;

@Injectable()
export class EventsService {
  constructor(
    private readonly cards: CardRepository,
    private readonly cardsService: CardsService,
    private readonly subscriptions: CardSubscriptions,
    private readonly serializer: CardSerializer,
    private readonly database: Database,
    private readonly recentChanges: RecentChanges,
  ) {}

  /** Streams the cards in `ids`, or without `ids` all of the client's cards, until the caller disconnects. */
  async stream(context: RequestContext, ids: string[] | undefined, reply: FastifyReply): Promise<void> {
    if (!ids) assertNotAnonymous(context);
    const stream = openEventStream(reply);
    const unsentIds = new Set(ids ?? this.findMissedIds(context));
    const subscriber: CardSubscriber = {
      onCard: (id, card) => {
        unsentIds.delete(id);
        if (card?.client === context.client) stream.send('card', this.serializer.toJson(card));
        else stream.send('deleted', JSON.stringify({ id }));
      },
      // Until the replay is complete, the reader's previous id must stay valid.
      onEnd: () => stream.end(unsentIds.size === 0 ? this.database.getTime() : undefined),
    };
    const unsubscribers = ids?.map((id) => this.subscriptions.subscribeToCard(id, subscriber)) ?? [
      this.subscriptions.subscribeToClient(context.client, subscriber),
    ];
    onResponseClosed(reply, () => unsubscribers.forEach((unsubscribe) => unsubscribe()));

    const sendCurrentState = async (id: string) => {
      const card = isId(id) ? await this.cards.findById(id) : undefined;
      if (card?.client === context.client) this.cardsService.resumeJob(context, card);
      if (unsentIds.has(id)) subscriber.onCard(id, card);
    };
    try {
      for (const chunk of splitIntoChunks([...unsentIds], READ_CONCURRENCY)) {
        if (!reply.raw.destroyed) await Promise.all(chunk.map(sendCurrentState));
      }
    } catch {
      stream.end();
    }
  }

  private findMissedIds({ client, reply }: RequestContext): string[] {
    const endedAt = Number(reply.request.headers['last-event-id']);
    return endedAt > 0 ? this.recentChanges.findCardIds(client, endedAt - RESUME_OVERLAP_MS) : [];
  }
}
