import { Injectable } from '@nestjs/common';
import { createEmptyPreview, type RenderJob } from '#contracts';
import { Broker } from '#messaging';
import { getRenderOptions } from '../card-store/card-key.ts';
import { CardSubscriptions } from '../card-store/card-subscriptions.ts';
import type { CardRow } from '../database/tables.ts';
import { createLease } from './job-publisher.ts';

const WAIT_MS = 10_000;

/** Renders the placeholder image of a failed card on demand, so that a dead link costs no CPU time. */
@Injectable()
export class PlaceholderService {
  private readonly pending = new Map<string, Promise<CardRow>>();

  constructor(
    private readonly broker: Broker,
    private readonly subscriptions: CardSubscriptions,
  ) {}

  /** Returns the card with its image, or without it if no renderer responds in time. */
  async addTo(card: CardRow): Promise<CardRow> {
    if (card.image) return card;
    let rendered = this.pending.get(card.id);
    if (!rendered) {
      rendered = this.render(card).finally(() => this.pending.delete(card.id));
      this.pending.set(card.id, rendered);
    }
    return rendered;
  }

  private async render(card: CardRow): Promise<CardRow> {
    const job: RenderJob = {
      lease: { ...createLease(card, 'bulk', Date.now()), leaseEndsAt: Date.now() + WAIT_MS, suspect: false },
      renderOptions: { ...getRenderOptions(card), layout: card.layout === 'compact' ? 'compact' : 'large' },
      preview: createEmptyPreview(card.url),
      sourceImage: null,
      icon: null,
      pictureFailed: false,
      placeholder: true,
      timings: {},
    };
    try {
      await this.broker.publish('render.bulk', job, WAIT_MS);
    } catch {
      return card;
    }
    return (await this.subscriptions.waitUntil(card, ({ image }) => image !== null, WAIT_MS)) ?? card;
  }
}
