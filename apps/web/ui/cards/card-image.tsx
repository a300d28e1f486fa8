import { useEffect, useState } from 'preact/hooks';
import type { Card } from '#contracts';
import { t } from '../i18n/index.ts';
import { buildUrl, isOnline } from '../service/connection.ts';
import { getTitle } from './snippets.ts';

const MAX_RETRY_DELAY_MS = 30_000;

/** The image's URL on this origin, regardless of `LINKCARD_PUBLIC_URL`. */
export const getImageUrl = ({ image }: Card) => buildUrl(`/v1/images/${image!.url.split('/').at(-1)}`);

/** A browser never retries a broken image, so this replaces its element. */
export function CardImage({ card }: { card: Card }) {
  const [errorCount, setErrorCount] = useState(0);
  const [attemptCount, setAttemptCount] = useState(1);
  const isBroken = errorCount === attemptCount;
  const canRetry = isBroken && isOnline.value;
  useEffect(() => {
    if (!canRetry) return;
    const timer = setTimeout(
      () => setAttemptCount(errorCount + 1),
      Math.min(MAX_RETRY_DELAY_MS, 250 * 2 ** errorCount),
    );
    return () => clearTimeout(timer);
  }, [canRetry, errorCount]);

  const { width, height } = card.image!;
  return (
    <div class="media">
      {isBroken ? (
        <p class="quiet">{t().cards.imageUnavailable}</p>
      ) : (
        <img
          loading="lazy"
          src={getImageUrl(card)}
          alt={getTitle(card)}
          width={width}
          height={height}
          onError={() => setErrorCount(attemptCount)}
        />
      )}
    </div>
  );
}
