import { batch, signal } from '@preact/signals';
import type { CardList } from '#contracts';
import { type ApiError, requestJson, toQuery } from '../service/client.ts';
import type { CardCache } from './card-cache.ts';
import { CardItem } from './card-item.ts';

const FIRST_PAGE_SIZE = 24;
const PAGE_SIZE = 120;

export type Filters = Record<'q' | 'host' | 'status' | 'error', string>;

/** Incremented after a purge or a block, which change cards on any page of the history. */
export const storeRevision = signal(0);

/** The loaded pages of the stored cards that match `filters`, newest first. */
export class HistoryList {
  readonly items = signal<CardItem[]>([]);
  /** The next page's cursor: undefined before the first page, and null after the last. */
  readonly cursor = signal<string | null | undefined>(undefined);
  readonly error = signal<ApiError | undefined>(undefined);
  /** More than a page of cards is missing above `items`. */
  readonly hasGap = signal(false);
  private readonly controller = new AbortController();
  private loading: Promise<void> | undefined;

  constructor(
    private readonly cache: CardCache,
    private readonly filters: Filters,
  ) {}

  async loadNextPage(): Promise<void> {
    const cursor = this.cursor.peek();
    while (this.loading) await this.loading;
    if (cursor === null || cursor !== this.cursor.peek()) return;
    this.loading = this.load({ cursor, limit: cursor ? PAGE_SIZE : FIRST_PAGE_SIZE }, (items, next) => {
      this.items.value = [...this.items.peek(), ...items];
      this.cursor.value = next;
    });
  }

  /** Reads the first page again, and keeps the later ones if it still joins them. */
  loadNewest(): void {
    this.loading ??= this.load({ limit: FIRST_PAGE_SIZE }, (newest, next) => {
      const loaded = this.items.peek();
      const joinIndex = next === null ? -1 : loaded.indexOf(newest.at(-1)!);
      if (joinIndex >= 0) {
        this.items.value = [...newest, ...loaded.slice(joinIndex + 1)];
      } else if (next === null || loaded.length <= FIRST_PAGE_SIZE) {
        this.items.value = newest;
        this.cursor.value = next;
      } else {
        // Replacing the list would move a reader who has scrolled down.
        this.hasGap.value = true;
      }
    });
  }

  dispose(): void {
    this.controller.abort();
    for (const item of this.items.peek()) item.dispose();
  }

  private async load(
    page: { cursor?: string; limit: number },
    apply: (items: CardItem[], next: string | null) => void,
  ) {
    const { signal } = this.controller;
    try {
      const list = await requestJson<CardList>(`/v1/cards${toQuery({ ...this.filters, ...page })}`, { signal });
      const loaded = new Map(this.items.peek().map((item) => [item.id.peek(), item]));
      batch(() => {
        for (const card of list.items) this.cache.put(card);
        apply(
          list.items.map(({ id }) => loaded.get(id) ?? new CardItem(this.cache, undefined, id)),
          list.next,
        );
        this.error.value = undefined;
      });
    } catch (error) {
      if (!signal.aborted) this.error.value = error as ApiError;
    } finally {
      this.loading = undefined;
    }
  }
}
