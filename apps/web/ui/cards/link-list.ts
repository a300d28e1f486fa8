import { effect, signal } from '@preact/signals';
import type { CardRequestBody } from '#contracts';
import { createDraft } from '../drafts.ts';
import type { Session } from '../service/session.ts';
import type { CardCache } from './card-cache.ts';
import { CardItem } from './card-item.ts';
import { getLinkKey } from './find-links.ts';

const MAX_CONCURRENT_REQUESTS = 4;

interface StoredLinks {
  clientName: string | null;
  links: { body: CardRequestBody; id?: string }[];
}

const getRequestKey = (body: CardRequestBody) => JSON.stringify({ ...body, url: getLinkKey(body.url!) });

/** The submitted links. They are stored in the browser, so that a reload loses none, sent or not. */
export class LinkList {
  readonly items = signal<CardItem[]>([]);
  private readonly stopSaving;
  private unsentItems: CardItem[] = [];
  private senderCount = 0;

  constructor(
    private readonly cache: CardCache,
    private readonly session: Session,
  ) {
    const { clientName } = session;
    const draft = createDraft<StoredLinks>('links', { clientName, links: [] });
    const stored = draft.peek();
    // Another client cannot read these cards.
    const links = stored.links.filter(({ id }) => !id || stored.clientName === clientName);
    this.items.value = links.map(({ body, id }) => new CardItem(cache, body, id));
    this.stopSaving = effect(() => {
      draft.value = { clientName, links: this.items.value.map(({ body, id }) => ({ body: body!, id: id.value })) };
    });
    this.sendAll(this.items.value.filter(({ id }) => !id.value));
  }

  /** Replaces the list. A link that has the same options keeps its item, and is sent again unless it has a card. */
  submit(urls: string[], options: CardRequestBody): void {
    const previous = new Map(this.items.value.map((item) => [getRequestKey(item.body!), item]));
    const items = urls.map((url) => {
      const body = { url, ...options };
      return previous.get(getRequestKey(body)) ?? new CardItem(this.cache, body);
    });
    for (const item of previous.values()) if (!items.includes(item)) item.dispose();
    this.items.value = items;
    this.sendAll(items.filter(({ card }) => !card || card.status === 'failed'));
  }

  dispose(): void {
    this.stopSaving();
    for (const item of this.items.value) item.dispose();
  }

  private sendAll(items: CardItem[]): void {
    if (this.session.access === 'none') return;
    this.unsentItems = items;
    for (; this.senderCount < MAX_CONCURRENT_REQUESTS; this.senderCount++) void this.sendSequentially();
  }

  private async sendSequentially(): Promise<void> {
    do await this.unsentItems.shift()?.send();
    while (this.unsentItems.length > 0);
    this.senderCount--;
  }
}
