import type { CardRow, PageRow } from '../database/tables.ts';
import { formatPageKey, type PageKey } from './card-key.ts';

/** A page and all its cards. They change together, in one transaction. */
export interface PageState {
  page: PageRow;
  cards: CardRow[];
}

export interface CardChange {
  /** Undefined for a new card. */
  before: CardRow | undefined;
  after: CardRow;
  page: PageRow;
}

const UNFETCHED = {
  version: 0,
  preview: null,
  details: null,
  browser_error: null,
  fetched_at: 0,
  fresh_until: 0,
  error: null,
  failed_until: 0,
};

export function createPageState({ url_key, page_variant }: PageKey): PageState {
  return { page: { url_key, variant: page_variant, ...UNFETCHED }, cards: [] };
}

/** The pages that a transaction has locked. Rows are immutable, so a change is detected by identity. */
export class PageSet {
  private readonly states = new Map<string, PageState>();
  private readonly originalCards: Map<string, CardRow>;
  private readonly originalPages: Set<PageRow>;

  constructor(pages: PageRow[], cards: CardRow[]) {
    this.originalCards = new Map(cards.map((card) => [card.id, card]));
    this.originalPages = new Set(pages);
    for (const page of pages)
      this.states.set(formatPageKey({ url_key: page.url_key, page_variant: page.variant }), { page, cards: [] });
    for (const card of cards) this.get(card).cards.push(card);
  }

  /** `key` must be of a locked URL. */
  get(key: PageKey): PageState {
    const text = formatPageKey(key);
    let state = this.states.get(text);
    if (!state) {
      this.states.set(text, (state = createPageState(key)));
      this.originalPages.add(state.page);
    }
    return state;
  }

  update(key: PageKey, transition: (state: PageState) => PageState): PageState {
    const state = transition(this.get(key));
    this.states.set(formatPageKey(key), state);
    return state;
  }

  /** Applies `transition` to the page of a stored card, and returns the card's new row. Undefined if it was deleted. */
  updateCard(id: string, transition: (state: PageState, card: CardRow) => PageState): CardRow | undefined {
    const key = this.originalCards.get(id);
    const findCard = ({ cards }: PageState) => cards.find((card) => card.id === id)!;
    return key && findCard(this.update(key, (state) => transition(state, findCard(state))));
  }

  getChangedPages(): PageRow[] {
    return [...this.states.values()].flatMap(({ page }) => (this.originalPages.has(page) ? [] : page));
  }

  getChangedCards(): CardChange[] {
    return [...this.states.values()].flatMap(({ page, cards }) =>
      cards.flatMap((after) => {
        const before = this.originalCards.get(after.id);
        return before === after ? [] : { before, after, page };
      }),
    );
  }
}
