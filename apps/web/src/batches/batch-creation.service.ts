import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { splitIntoChunks } from '#async';
import { type BatchInput, type CardOptions, InvalidUrlError, normalizeUrl, templateDataSchema } from '#contracts';
import type { RequestContext } from '../auth/request-context.ts';
import { getUrlKey } from '../card-store/card-key.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import { AdmissionService } from '../cards/admission.service.ts';
import { BatchExpander } from '../cards/batch-expander.ts';
import { createItemParser, type ItemParser, type ItemTemplate } from '../cards/batch-item.ts';
import { getRequiredAction } from '../cards/request-transition.ts';
import type { BatchItemRow, BatchRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { WebSettings } from '../settings.ts';
import { type ReferenceFactory, TemplatesService } from '../templates/templates.service.ts';
import { getRoundRobinOrder } from './round-robin.ts';

/** URLs per turn of the event loop. A live request waits for one chunk at most. */
const CHUNK_SIZE = 256;
/** The same for items with their own data, for each of which the template is searched for assets. */
const DATA_CHUNK_SIZE = 32;
/** A batch with more URLs is expanded after the response. */
const MAX_URLS_EXPANDED_AT_ONCE = 1000;

type Item = Omit<BatchItemRow, 'batch_id'>;

const UNSET_COLUMNS = { card_id: null, error_code: null, error_message: null, url_key: null, sort_key: null };

/** Validates a batch's items, and admits and commits it as a whole. */
@Injectable()
export class BatchCreationService {
  constructor(
    private readonly settings: WebSettings,
    private readonly cards: CardRepository,
    private readonly admission: AdmissionService,
    private readonly expander: BatchExpander,
    private readonly templates: TemplatesService,
  ) {}

  async create(context: RequestContext, inputs: BatchInput[], options: CardOptions): Promise<BatchRow> {
    const { client } = context;
    this.admission.assertOptionsAllowed(context, options);
    // The list itself is stored, so a visitor is charged for every line. Otherwise invalid URLs could fill the disk.
    if (context.isAnonymous) await this.admission.admit(context, inputs.length, inputs.length);
    const createReference = await this.templates.createReferenceFactory(context, options);
    const template = await createReference?.(options.data ?? {});
    const parse = createItemParser(client, options, this.settings.request, template);
    const items = await createItems(inputs, options, createReference);
    const distinctItems = await this.assignKeys(client, items, parse);
    const isLimited = this.admission.isLimited(context);
    if (isLimited || !this.admission.canStartJobs(context, distinctItems.length))
      await this.admitNewCards(context, distinctItems, parse);
    const batch = await this.expander.commit(context, items, options, template);
    // A limited caller's next request is free only if its card exists. After an error, the background task continues.
    if (isLimited || items.length <= MAX_URLS_EXPANDED_AT_ONCE) await this.expander.expand(batch).catch(() => {});
    return batch;
  }

  /** Sets each item's `url_key` and `sort_key`, or its error. Returns one item for each card. */
  private async assignKeys(client: string, items: Item[], parse: ItemParser): Promise<Item[]> {
    // A plain URL skips the parser, whose cache a large batch would flush.
    const identifyCard = (item: Item) => {
      const input = JSON.parse(item.url) as string | null;
      if (input === null || item.template !== null) return parse(item);
      const url = normalizeUrl(input, this.settings.request.maxUrlLength);
      return { url, url_key: getUrlKey(client, url), variant: '' };
    };
    const cards = new Map<string, { host: string; items: Item[] }>();
    for (const item of items) {
      try {
        const { url, url_key, variant } = identifyCard(item);
        const card = cards.get(url_key + variant) ?? { host: url.split('/', 3)[2] ?? '', items: [] };
        cards.set(url_key + variant, card);
        card.items.push(item);
        item.url_key = url_key;
      } catch (error) {
        if (!(error instanceof InvalidUrlError)) throw error;
        item.error_code = 'invalid_url';
        item.error_message = error.message;
        item.template = null;
      }
      if ((item.position + 1) % CHUNK_SIZE === 0) await yieldToEventLoop();
    }
    const hosts = Array.from(cards.values(), ({ host }) => host);
    const sortKeys = getRoundRobinOrder(hosts, Date.now());
    return Array.from(cards.values(), (card, index) => {
      for (const item of card.items) item.sort_key = sortKeys[index]!;
      return card.items[0]!;
    });
  }

  /** Reads the stored cards, because only those that need a job count toward the caller's limits. */
  private async admitNewCards(context: RequestContext, items: Item[], parse: ItemParser) {
    let [jobCount, cost] = [0, 0];
    for (const chunk of splitIntoChunks(items, CHUNK_SIZE)) {
      const requests = chunk.map(parse);
      const siblingLists = await this.cards.readGroups(
        'url_key',
        requests.map(({ url_key }) => url_key),
      );
      requests.forEach((request, index) => {
        const siblings = siblingLists[index]!;
        const stored = siblings.find(({ variant }) => variant === request.variant);
        const action = getRequiredAction(stored, request.refresh, 'bulk', Date.now());
        if (action !== 'create' && action !== 'refresh') return;
        jobCount++;
        cost += this.admission.getCost(context, request, siblings);
      });
      await yieldToEventLoop();
    }
    if (!context.isAnonymous) await this.admission.admit(context, jobCount, cost);
  }
}

async function createItems(inputs: BatchInput[], options: CardOptions, createReference: ReferenceFactory | undefined) {
  const items: Item[] = [];
  for (const [position, { url = null, data }] of inputs.entries()) {
    const throwItemError = (field: string, reason: string): never => {
      throw new ProblemException('invalid_request', `items.${position}.${field}: ${reason}`);
    };
    if (!createReference && data) throwItemError('data', 'requires a template');
    if (!createReference && url === null) throwItemError('url', 'is required');
    let template: string | null = null;
    if (data) {
      const allData = { ...options.data, ...data };
      const { error } = templateDataSchema.safeParse(allData);
      if (error) throwItemError('data', `with the batch's data, ${error.issues[0]!.message}`);
      const { version } = await createReference!(allData).catch((error: unknown) => {
        if (!(error instanceof ProblemException) || error.code !== 'invalid_request') throw error;
        return throwItemError('data', error.message);
      });
      template = JSON.stringify({ version, data } satisfies ItemTemplate);
      if (position % DATA_CHUNK_SIZE === 0) await yieldToEventLoop();
    }
    items.push({ position, url: JSON.stringify(url), template, ...UNSET_COLUMNS });
  }
  return items;
}
