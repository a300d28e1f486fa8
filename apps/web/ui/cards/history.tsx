import type { Signal } from '@preact/signals';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { SelectField, TextField } from '../components/controls.tsx';
import { Busy, ErrorNotice } from '../components/notices.tsx';
import { createDraft, patch } from '../drafts.ts';
import { t } from '../i18n/index.ts';
import { currentView } from '../route.ts';
import { isOnline } from '../service/connection.ts';
import { isTabVisible } from '../time.ts';
import type { CardCache } from './card-cache.ts';
import { type Filters, HistoryList, storeRevision } from './history-list.ts';
import type { LinkList } from './link-list.ts';
import { Tile } from './tile.tsx';

const NO_FILTERS: Filters = { q: '', host: '', status: '', error: '' };
const TYPING_DELAY_MS = 250;
const POLL_INTERVAL_MS = 5000;

interface HistoryProps {
  cache: CardCache;
  links: LinkList;
  /** Replaced when the filters change. */
  list: Signal<HistoryList | null>;
}

export function History({ cache, links, list }: HistoryProps) {
  const filters = useMemo(() => createDraft('filters', NO_FILTERS), []);
  useEffect(() => {
    const { q, host, ...choices } = filters.value;
    const replaceList = () => {
      list.peek()?.dispose();
      list.value = new HistoryList(cache, { q: q.trim(), host: host.trim(), ...choices });
    };
    const timer = setTimeout(replaceList, q || host ? TYPING_DELAY_MS : 0);
    return () => clearTimeout(timer);
  }, [filters.value, storeRevision.value]);
  useEffect(() => () => list.peek()?.dispose(), []);

  const messages = t().history;
  const bind = (name: keyof Filters) => ({
    value: filters.value[name],
    onChange: (value: string) => patch(filters, { [name]: value }),
  });
  const { status, error, q } = filters.value;
  const setStatus = (value: string) => patch(filters, { status: value, error: value === 'failed' ? error : '' });
  const isFiltered = Object.values(filters.value).some(Boolean);
  return (
    <section class="stack history">
      <h2>{messages.title}</h2>
      <div class="controls" role="search">
        <TextField
          type="search"
          class="wide"
          label={messages.search}
          placeholder={messages.searchHint}
          maxLength={200}
          {...bind('q')}
        />
        <TextField label={messages.host} placeholder="example.com" {...bind('host')} />
        <SelectField<string> label={messages.status} options={messages.statuses} value={status} onChange={setStatus} />
        <SelectField<string>
          label={messages.error}
          options={{ '': messages.statuses[''], ...t().errorNames }}
          {...bind('error')}
        />
      </div>
      {list.value && <Results list={list.value} links={links} isFiltered={isFiltered} isSearch={q.trim() !== ''} />}
    </section>
  );
}

function Results({
  list,
  links,
  isFiltered,
  isSearch,
}: {
  list: HistoryList;
  links: LinkList;
  isFiltered: boolean;
  isSearch: boolean;
}) {
  const isActive = currentView.value === 'cards' && isTabVisible.value && isOnline.value;
  useEffect(() => {
    if (!isActive) return;
    if (!isSearch || list.cursor.peek() === undefined) list.loadNewest();
    // A search has no index, so it is not repeated.
    const timer = isSearch ? undefined : setInterval(() => list.loadNewest(), POLL_INTERVAL_MS);
    return () => clearInterval(timer);
  }, [list, isActive, links.items.value]);

  const messages = t().history;
  const shownAbove = new Set(isFiltered ? [] : links.items.value.map(({ id }) => id.value));
  const items = list.items.value.filter(({ id }) => !shownAbove.has(id.peek()));
  const cursor = list.cursor.value;
  const emptyText = isFiltered ? messages.noMatch : shownAbove.size > 0 ? messages.noOthers : messages.empty;
  // The page's own notice reports an outage.
  const error = list.error.value?.code === 'offline' ? undefined : list.error.value;
  return (
    <>
      {list.hasGap.value && <button onClick={() => storeRevision.value++}>{messages.showNewer}</button>}
      <ul class="grid">
        {items.map((item) => (
          <Tile key={item} item={item} />
        ))}
      </ul>
      <ErrorNotice error={error} onRetry={() => void (cursor === null ? list.loadNewest() : list.loadNextPage())} />
      {cursor === undefined && !error && <Busy />}
      {cursor && <NextPageButton key={cursor} list={list} />}
      {cursor === null && items.length === 0 && <p class="empty">{emptyText}</p>}
    </>
  );
}

/** Also loads the page when the button comes near the viewport. */
function NextPageButton({ list }: { list: HistoryList }) {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    const onIntersection = (entries: IntersectionObserverEntry[]) =>
      entries.at(-1)!.isIntersecting && void list.loadNextPage();
    const observer = new IntersectionObserver(onIntersection, { rootMargin: '600px' });
    observer.observe(button.current!);
    return () => observer.disconnect();
  }, [list]);
  return (
    <button ref={button} class="more" onClick={() => void list.loadNextPage()}>
      {t().history.showOlder}
    </button>
  );
}
