import { useComputed, useSignal, useSignalEffect } from '@preact/signals';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import { Heading } from '../components/layout.tsx';
import { KeyNotice } from '../components/notices.tsx';
import { t } from '../i18n/index.ts';
import { currentView } from '../route.ts';
import type { Session } from '../service/session.ts';
import { isTabVisible } from '../time.ts';
import { CardCache, isInProgress } from './card-cache.ts';
import { Composer } from './composer.tsx';
import { History } from './history.tsx';
import type { HistoryList } from './history-list.ts';
import { LinkList } from './link-list.ts';
import { getItemState, Tile } from './tile.tsx';
import { TILE_STATES } from './tile-state.ts';

/** Cards that are accepted within this time share one new event stream. */
const WATCH_DELAY_MS = 20;

export function CardsView(session: Session) {
  const cache = useMemo(() => new CardCache(), []);
  const links = useMemo(() => new LinkList(cache, session), []);
  const history = useSignal<HistoryList | null>(null);
  useLayoutEffect(() => () => links.dispose(), []);

  // Joined, so that an equal list does not restart the stream.
  const watchedIds = useComputed(() => {
    if (currentView.value !== 'cards' || !isTabVisible.value) return '';
    const unfinished = history.value?.items.value.filter(({ card }) => card && isInProgress(card)) ?? [];
    return [...new Set([...links.items.value, ...unfinished].flatMap(({ id }) => id.value ?? []))].join();
  });
  useSignalEffect(() => {
    const ids = watchedIds.value.split(',').filter(Boolean);
    const controller = new AbortController();
    setTimeout(() => void cache.watch(ids, controller.signal), WATCH_DELAY_MS);
    return () => controller.abort();
  });

  const messages = t().cards;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle} />
      <Composer links={links} />
      {links.items.value.length > 0 && (
        <section class="stack current">
          <div class="row between">
            <h2>{messages.current}</h2>
            <Summary links={links} />
          </div>
          <ul class="grid">
            {links.items.value.map((item) => (
              <Tile key={item} item={item} showsTimings />
            ))}
          </ul>
        </section>
      )}
      {session.access === 'client' ? (
        <History cache={cache} links={links} list={history} />
      ) : (
        <KeyNotice text={session.access === 'visitor' ? t().history.needsKey : t().key.needed} />
      )}
    </>
  );
}

function Summary({ links }: { links: LinkList }) {
  const counts = { ready: 0, failed: 0, waiting: 0 };
  for (const item of links.items.value) counts[TILE_STATES[getItemState(item).name]]++;
  return (
    <p class="quiet" role="status">
      {t().cards.summary(counts.ready, counts.failed, counts.waiting)}
    </p>
  );
}
