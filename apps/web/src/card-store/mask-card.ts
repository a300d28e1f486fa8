import type { Card, CardErrorData, SourceOrigins } from '#contracts';
import type { BlocklistService } from '../blocklist/blocklist.service.ts';

/** The `forbidden_host` error of each part of a card that came from a blocked host. */
export interface BlockedParts {
  page?: CardErrorData;
  image?: CardErrorData;
  icon?: CardErrorData;
}

export function findBlockedParts(
  { url, redirects, preview }: Pick<Card, 'url' | 'redirects' | 'preview'>,
  origins: SourceOrigins | null | undefined,
  blocklist: BlocklistService,
): BlockedParts {
  const findError = (...urls: (string | undefined)[]) => urls.map((url) => blocklist.findError(url)).find(Boolean);
  return {
    page: findError(url ?? undefined, ...redirects, preview?.url),
    image: findError(preview?.image?.url, ...(origins?.image ?? [])),
    icon: findError(preview?.icon?.url, ...(origins?.icon ?? [])),
  };
}

/** The card without what came from a blocked host. The stored card is unchanged, so unblocking restores it. */
export function maskCard(card: Card, { page, image, icon }: BlockedParts): Card {
  if (page) {
    const noErrors = { pictureFailed: false, imageError: null, browserError: null, refreshError: null, retry: null };
    return { ...card, ...noErrors, status: 'failed', error: page, refreshing: false, preview: null, image: null };
  }
  const preview = card.preview && { ...card.preview, ...(image && { image: null }), ...(icon && { icon: null }) };
  return { ...card, preview, ...(image && { image: null, pictureFailed: true, imageError: image }) };
}
