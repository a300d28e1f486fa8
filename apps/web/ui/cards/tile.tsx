import { useState } from 'preact/hooks';
import type { Card } from '#contracts';
import { CopyButton } from '../components/copy-button.tsx';
import { ErrorText } from '../components/notices.tsx';
import { TraceLink, Waterfall } from '../components/timings.tsx';
import { formatDateTime, formatRelativeTime, formatTime } from '../i18n/format.ts';
import { t } from '../i18n/index.ts';
import { requestedInspection } from '../route.ts';
import { isOnline } from '../service/connection.ts';
import { buildCurlCommand } from '../service/curl.ts';
import { session } from '../service/session.ts';
import { now } from '../time.ts';
import { CardImage, getImageUrl } from './card-image.tsx';
import type { CardItem } from './card-item.ts';
import { getFileName, toHtml, toMarkdown } from './snippets.ts';
import { getTileState, TILE_STATES, type TileState } from './tile-state.ts';

/** The characters that are shown at each end of a longer URL. */
const URL_END_LENGTH = 120;

export function getItemState({ card, request }: CardItem): TileState {
  return getTileState(card, request.value, { isOnline: isOnline.value, hasAccess: session.value?.access !== 'none' });
}

export function Tile({ item, showsTimings }: { item: CardItem; showsTimings?: boolean }) {
  const { card } = item;
  if (card === null && !item.body) return null;
  const state = getItemState(item);
  const status = TILE_STATES[state.name];
  return (
    <li class="tile panel" data-status={status} data-state={state.name} aria-busy={status === 'waiting'}>
      {card?.image && <CardImage key={card.image.url} card={card} />}
      <div class="stack">
        <div class="row between">
          <span class="state">{t().cards.states[state.name]}</span>
          {card && <small>{describeCard(card)}</small>}
        </div>
        <Address text={card?.url ?? item.body?.url ?? card?.template ?? ''} />
        {card && !card.image && <PreviewText card={card} />}
        <Explanation {...state} />
        {showsTimings && card?.status === 'ready' && <Waterfall timings={card.timings} />}
        {(card || (status === 'failed' && item.body)) && <Actions item={item} card={card} />}
      </div>
    </li>
  );
}

function describeCard({ template, layout, language, updatedAt }: Card): string {
  return [template ?? t().options.layouts[layout], language, formatDateTime(updatedAt)].join(' · ');
}

function Address({ text }: { text: string }) {
  const [isExpanded, setExpanded] = useState(false);
  if (isExpanded || text.length <= 2 * URL_END_LENGTH) return <p class="address">{text}</p>;
  return (
    <p class="address">
      {text.slice(0, URL_END_LENGTH)}
      <button aria-label={t().cards.showWholeUrl} onClick={() => setExpanded(true)}>
        …
      </button>
      {text.slice(-URL_END_LENGTH)}
    </p>
  );
}

function PreviewText({ card: { preview, layout, status, pictureFailed } }: { card: Card }) {
  return (
    <>
      {preview?.title && <h3 dir="auto">{preview.title}</h3>}
      {preview?.description && (
        <p class="quiet" dir="auto">
          {preview.description}
        </p>
      )}
      {status === 'ready' && layout === 'picture' && !pictureFailed && <p>{t().cards.noImage}</p>}
      {status === 'ready' && layout === 'none' && (
        <details>
          <summary>JSON</summary>
          <pre tabIndex={0}>{JSON.stringify(preview, null, 2)}</pre>
        </details>
      )}
    </>
  );
}

function Explanation({ name, error, retryAt }: TileState) {
  const note = t().cards.stateNotes[name];
  if (!error && !note) return null;
  return (
    <div class={`notice ${name === 'failed' ? 'bad' : 'warn'}`}>
      <div>
        {note} {error && <ErrorText error={error} />}
        {retryAt && <NextAttempt at={retryAt} />}
      </div>
    </div>
  );
}

function NextAttempt({ at }: { at: string }) {
  const delayMs = Date.parse(at) - now.value;
  return (
    <p>{delayMs > 0 ? t().cards.nextAttempt(formatTime(at), formatRelativeTime(delayMs)) : t().cards.nextAttemptDue}</p>
  );
}

function Actions({ item, card }: { item: CardItem; card: Card | null | undefined }) {
  const messages = t().cards;
  const inspect = async ({ url, language }: Card) => {
    const body = await item.getBody().catch(() => undefined);
    requestedInspection.value = { url: body?.url ?? url!, language, javascript: body?.javascript };
  };
  const getCurl = async () =>
    buildCurlCommand({ method: 'POST', path: '/v1/cards?wait=30', body: JSON.stringify(await item.getBody()) });
  return (
    <div class="actions">
      <div>
        <button onClick={() => void item.send({ refresh: true })}>
          {!card || card.status === 'failed' ? t().retry : messages.refresh}
        </button>
        {card?.url && (
          <a class="button" href="#inspector" onClick={() => void inspect(card)}>
            {messages.inspect}
          </a>
        )}
        {card?.image && (
          <a class="button" href={getImageUrl(card)} download={getFileName(card)}>
            {messages.download}
          </a>
        )}
        {card && <TraceLink traceId={card.traceId} />}
      </div>
      {card?.status === 'ready' && (
        <div class="snippets">
          <small aria-hidden>{t().copy}</small>
          <CopyButton text="HTML" label={t().copyAs('HTML')} getContent={() => toHtml(card)} />
          <CopyButton text="Markdown" label={t().copyAs('Markdown')} getContent={() => toMarkdown(card)} />
          <CopyButton text="curl" label={t().copyAs('curl')} getContent={getCurl} />
        </div>
      )}
    </div>
  );
}
