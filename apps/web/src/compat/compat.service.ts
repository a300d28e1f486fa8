import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { imageSize } from 'image-size';
import { type Card, cardOptionsSchema, type ImageError, isFinished } from '#contracts';
import type { RequestContext } from '../auth/request-context.ts';
import { CardSubscriptions } from '../card-store/card-subscriptions.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { showsLatestVersion } from '../cards/request-transition.ts';
import { CardsService } from '../cards/cards.service.ts';
import { parseJson } from '../database/json.ts';
import type { CardRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { ImageRepository } from '../images/image.repository.ts';
import { WebSettings } from '../settings.ts';
import { CardFailedException, type LinkPreview, type PreviewRequest, type ResponseBody } from './link-preview.ts';

/** Half the usual width of an Open Graph image, which the JPEG decoder can scale to while it decodes. */
const DEFAULT_OPTIONS = cardOptionsSchema.parse({ layout: 'picture', width: 600 });
const SCREENSHOT_OPTIONS = cardOptionsSchema.parse({ layout: 'screenshot' });
const NO_WAIT = { wait: 0, until: 'ready' } as const;

/** Requests the card behind a compatible endpoint's response. */
@Injectable()
export class CompatService {
  /** The last response for each card. It is valid for the same request while the card's JSON is unchanged. */
  private readonly responses = new WeakMap<CardRow, ResponseBody & { requestKey: string; cardJson: string }>();

  constructor(
    private readonly settings: WebSettings,
    private readonly cards: CardsService,
    private readonly subscriptions: CardSubscriptions,
    private readonly serializer: CardSerializer,
    private readonly images: ImageRepository,
  ) {}

  /** Sends the body that `format` builds from the preview. */
  async respond(
    context: RequestContext,
    reply: FastifyReply,
    request: PreviewRequest,
    format: (preview: LinkPreview) => ResponseBody,
  ) {
    const [card, screenshot] = request.withScreenshot
      ? await Promise.all([this.getCard(context, request), this.getScreenshot(context, request)])
      : [await this.getCard(context, request)];
    const origin = this.settings.publicUrl || `${reply.request.protocol}://${reply.request.host}`;
    const requestKey = origin + reply.request.url;
    const cardJson = this.serializer.toJson(card);

    let response = this.responses.get(card);
    if (response?.requestKey !== requestKey || response.cardJson !== cardJson || screenshot) {
      const preview = await this.toLinkPreview(origin, card, screenshot);
      if (request.requireComplete && isPartial(card))
        throw new ProblemException('not_ready', 'The preview is not complete yet.', 2);
      response = { ...format(preview), requestKey, cardJson };
      // Image bytes would escape the size limit of the image cache.
      if (typeof response.body === 'string') this.responses.set(card, response);
    }
    reply
      .header('cache-control', 'no-store')
      .header('x-content-type-options', 'nosniff')
      .type(response.type)
      .send(response.body);
  }

  private getScreenshot(context: RequestContext, request: PreviewRequest): Promise<CardRow> {
    return this.getCard(context, {
      ...request,
      options: { ...SCREENSHOT_OPTIONS, width: undefined, refresh: !!request.options?.refresh },
    });
  }

  private async getCard(context: RequestContext, request: PreviewRequest): Promise<CardRow> {
    const { url, timeoutMs, maxAgeMs = Infinity, maxRetries = Infinity } = request;
    const options = { ...DEFAULT_OPTIONS, ...request.options };
    let card = await this.cards.requestCard(context, url, options, NO_WAIT, { waitsItself: true });
    if (isFinished(card.status) && Date.now() - card.updated_at > maxAgeMs) {
      options.refresh = true;
      card = await this.cards.requestCard(context, url, options, NO_WAIT, { waitsItself: true });
    }
    if (card.job_state === null) return card;
    const isUsable = (row: CardRow) => showsLatestVersion(row) && !(request.requireComplete && isPartial(row));
    const isDone = (row: CardRow) =>
      row.job_state === null || row.retries > maxRetries || (!options.refresh && isUsable(row));
    const latest = await this.subscriptions.waitUntil(card, isDone, timeoutMs, context.reply);
    if (!latest) throw new ProblemException('not_found', 'The card was deleted.');
    return latest;
  }

  private async toLinkPreview(origin: string, row: CardRow, screenshotRow?: CardRow): Promise<LinkPreview> {
    const { preview, image } = assertReady(this.serializer.serialize(row));
    const screenshot = screenshotRow && assertReady(this.serializer.serialize(screenshotRow)).image;
    const thumbnail = await this.loadImageCopy(origin, image?.url);
    return {
      ...preview!,
      image: thumbnail && { ...thumbnail, dominantColor: preview!.image?.dominantColor ?? null },
      icon: await this.loadImageCopy(origin, preview!.icon?.storedUrl),
      screenshot: await this.loadImageCopy(origin, screenshot?.url),
    };
  }

  private async loadImageCopy(origin: string, storedUrl: string | null | undefined) {
    if (!storedUrl) return null;
    const fileName = storedUrl.slice(storedUrl.lastIndexOf('/') + 1);
    const image = await this.images.find(fileName.split('.')[0]!);
    if (!image) return null;
    const { width, height } = imageSize(image.bytes);
    return { url: `${origin}/v1/images/${fileName}`, format: image.format, bytes: image.bytes, width, height };
  }
}

/** True if a later request is likely to get more: the card is being completed, or its image may load on a retry. */
function isPartial({ job_state, job_reason, image_error, generation }: CardRow): boolean {
  if (job_state !== null && job_reason === 'complete') return true;
  const error = parseJson<ImageError>(image_error);
  // After the second failure the preview is served without the image.
  return !!error && isTransient(error) && (generation === 1 || job_state !== null);
}

function isTransient({ code, message }: ImageError): boolean {
  return ['timeout', 'unreachable', 'overloaded'].includes(code) || /status (429|5\d\d)/.test(message);
}

function assertReady(card: Card): Card {
  const error = card.error ?? (card.status === 'ready' ? null : card.retry?.error);
  if (error) throw new CardFailedException(error);
  if (card.status !== 'ready') throw new ProblemException('not_ready', 'The preview is not ready yet.', 2);
  return card;
}
