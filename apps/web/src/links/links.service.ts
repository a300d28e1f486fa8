import { Injectable } from '@nestjs/common';
import { cardOptionsSchema, type CardRequestBody, type SignedLink, type SignedLinkRequest } from '#contracts';
import { buildRenderLink, signRenderLink, toDataQuery } from '#signing';
import { readBearerToken } from '../auth/authenticate.ts';
import type { RequestContext } from '../auth/request-context.ts';
import { getRenderOptions, NO_URL } from '../card-store/card-key.ts';
import { parseCardRequest } from '../cards/card-request.ts';
import { CardsService } from '../cards/cards.service.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { WebSettings } from '../settings.ts';
import { TemplatesService } from '../templates/templates.service.ts';

const DEFAULT_OPTIONS: Record<string, unknown> = cardOptionsSchema.parse({});

function omitDefaults<Options extends object>(options: Options): Partial<Options> {
  const entries = Object.entries(options).filter(([name, value]) => value !== DEFAULT_OPTIONS[name]);
  return Object.fromEntries(entries) as Partial<Options>;
}

/** Writes requests for cards that a caller can repeat: as a link, or as a JSON body. */
@Injectable()
export class LinksService {
  constructor(
    private readonly settings: WebSettings,
    private readonly cards: CardsService,
    private readonly templates: TemplatesService,
  ) {}

  /** Rejects a request that `/v1/render` would reject. */
  async sign(context: RequestContext, { expiresAt: expiry, ...request }: SignedLinkRequest): Promise<SignedLink> {
    const options = { ...request, refresh: false };
    if (options.layout === 'none') throw new ProblemException('invalid_request', 'layout: none has no image');
    const expiresAt = expiry === undefined ? undefined : new Date(expiry);
    if (expiresAt && expiresAt.getTime() <= Date.now()) {
      throw new ProblemException('invalid_request', 'expiresAt: must be in the future');
    }
    const template = await this.templates.createReference(context, options);
    parseCardRequest(context.client, request.url, options, this.settings.request, template);

    const { data, ...parameters } = omitDefaults(request);
    const query = { ...parameters, ...toDataQuery(data) };
    const key = this.settings.auth.isLocal ? undefined : readBearerToken(context.reply.request);
    const path = key ? signRenderLink({ key, query, expiresAt }) : buildRenderLink(query);
    return { url: this.settings.publicUrl + path, isSigned: Boolean(key) };
  }

  async getCardRequest(context: RequestContext, id: string): Promise<CardRequestBody> {
    const card = await this.cards.get(context, id, { wait: 0, until: 'ready' });
    const { template, width, ...renderOptions } = getRenderOptions(card);
    const { url, request_url, layout, language, javascript } = card;
    // Visitors share cards, and the tracking parameters in `request_url` can identify the one who sent it.
    const requestUrl = context.isAnonymous ? url : (request_url ?? url);
    return omitDefaults({
      url: url === NO_URL ? undefined : requestUrl,
      ...renderOptions,
      width: layout === 'picture' || layout === 'screenshot' ? width : undefined,
      language,
      javascript,
      template: template?.name,
      data: template?.data,
    });
  }
}
