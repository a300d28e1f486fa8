import { Injectable } from '@nestjs/common';
import { isFinished } from '#contracts';
import type { RequestContext } from '../auth/request-context.ts';
import { NO_URL } from '../card-store/card-key.ts';
import { CardSerializer, getCardImage } from '../card-store/card.serializer.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { markLongPoll } from '../http/request-metrics.ts';
import { ImageRepository } from '../images/image.repository.ts';
import { PlaceholderService } from '../jobs/placeholder.service.ts';
import type { RenderQuery } from './cards.schemas.ts';
import { CardsService } from './cards.service.ts';

const MAX_AGE_SECONDS = 3600;
/** Replaces the image of a blocked card. That card keeps its own image in the store, so it has no placeholder. */
const BLANK_IMAGE = {
  hash: 'blank',
  format: 'svg+xml',
  bytes: Buffer.from(
    '<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="630"><path d="M0 0h1200v630H0z" fill="#e4e4e7"/></svg>',
  ),
};

@Injectable()
export class RenderService {
  constructor(
    private readonly cards: CardsService,
    private readonly placeholders: PlaceholderService,
    private readonly serializer: CardSerializer,
    private readonly images: ImageRepository,
  ) {}

  /** Requests a card and returns its image. A failed card has a placeholder image and an `errorCode`. */
  async render(context: RequestContext, query: RenderQuery) {
    if (query.layout === 'none') {
      throw new ProblemException('invalid_request', 'layout: none has no image. Use /v1/cards.');
    }
    let card = await this.cards.requestCard(context, query.url, query, { wait: query.wait, until: 'ready' });
    // A placeholder would hide the author's mistake, and has nothing to show without a URL.
    if (card.status === 'failed' && (card.error_code === 'template_error' || card.url === NO_URL)) {
      throw new ProblemException('template_error', card.error_message!);
    }
    if (card.status === 'failed') {
      markLongPoll(context.reply);
      card = await this.placeholders.addTo(card);
    }
    const blocked = this.serializer.getBlockedParts(card);
    if (card.status !== 'failed' && (blocked.page ?? blocked.image)) {
      return { image: BLANK_IMAGE, errorCode: 'forbidden_host', maxAgeSeconds: 0 };
    }
    const hash = getCardImage(card)?.hash;
    if (!isFinished(card.status) || (card.status === 'failed' && !hash)) {
      throw new ProblemException('not_ready', 'The image is not rendered yet.', 2);
    }
    const image = hash && (await this.images.find(hash));
    if (!image) throw new ProblemException('no_image', 'The page has no image.');

    const freshSeconds = Math.max(0, Math.floor((card.fresh_until - Date.now()) / 1000));
    const errorCode = card.status === 'failed' ? (blocked.page?.code ?? card.error_code) : null;
    return { image, errorCode, maxAgeSeconds: Math.min(freshSeconds, MAX_AGE_SECONDS) };
  }
}
