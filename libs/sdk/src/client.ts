import { EventSourceParserStream } from 'eventsource-parser/stream';
import { z } from 'zod';
import {
  type Asset,
  type AssetList,
  type CardList,
  cardListQuerySchema,
  type SavedTemplate,
  type Status,
  type Template,
  type TemplateData,
  resourceNameSchema,
  templateDataSchema,
  type TemplateList,
  templateSourceSchema,
  type Batch,
  type BatchInput,
  type BatchPage,
  type Card,
  cardOptionsSchema,
  type Inspection,
  inspectionRequestSchema,
  isFinished,
  type TemplatePreview,
  templatePreviewRequestSchema,
  MAX_WAIT_SECONDS,
} from '#contracts';
import { signRenderLink, toDataQuery } from '#signing';
import { AdminClient, type ListOptions } from './admin-client.ts';
import { CALL_SHAPE, type CallOptions, Connection, type ServerOptions, toPath } from './connection.ts';
import {
  LOOK_SHAPE,
  type LookOptions,
  OptionError,
  parseOptions,
  type PreviewOptions,
  toUrlString,
} from './options.ts';

export interface StoredTemplateOptions {
  /** The name of a stored or built-in template. */
  template?: string;
  data?: TemplateData;
}

export interface RequestOptions extends LookOptions, StoredTemplateOptions, CallOptions {
  /** Fetch again, even if the card is fresh. */
  refresh?: boolean;
  /** Your own label, returned in the webhook. */
  reference?: string;
}

export interface WaitOptions extends CallOptions {
  /** The maximum wait in seconds. `Infinity` waits until the card is finished. */
  wait?: number;
  /** `fetched` waits only for the preview. */
  until?: 'fetched' | 'ready';
}

export type BatchItem = BatchPage['items'][number];
export type CardEvent = { type: 'card'; card: Card } | { type: 'deleted'; id: string };

const waitSchema = z.custom(
  (value) => typeof value === 'number' && !Number.isNaN(value),
  'must be a number of seconds',
);
const BATCH_WAIT_SHAPE = { ...CALL_SHAPE, wait: waitSchema.optional() };
const WAIT_SHAPE = { ...BATCH_WAIT_SHAPE, until: z.enum(['fetched', 'ready']).optional() };
// The server validates the values, so that an invalid one is an ApiError with the server's code.
const REQUEST_SHAPE = {
  ...Object.fromEntries(Object.keys(cardOptionsSchema.shape).map((name) => [name, z.unknown().optional()])),
  ...CALL_SHAPE,
};
const CARD_SHAPE = { ...REQUEST_SHAPE, ...WAIT_SHAPE };
const LIST_SHAPE = { ...cardListQuerySchema.shape, ...CALL_SHAPE };
const INSPECT_SHAPE = { ...inspectionRequestSchema.omit({ url: true }).shape, ...CALL_SHAPE };
const RESULTS_SHAPE = { ...CALL_SHAPE, offset: z.int().min(0).optional() };
const EVENTS_SHAPE = { ...CALL_SHAPE, ids: z.array(z.string()).optional() };
const SIGNED_LINK_SHAPE = {
  ...LOOK_SHAPE,
  template: resourceNameSchema.optional(),
  data: templateDataSchema.optional(),
  expiresAt: z.date({ error: 'must be a valid Date' }).optional(),
};

const PAGE_SIZE = 500;

/** Repeats a long poll for up to `seconds`, because one request waits at most MAX_WAIT_SECONDS. */
async function pollUntil<T>(
  seconds: number,
  sendRequest: (wait: number, previous?: T) => Promise<T>,
  isDone: (response: T) => boolean,
) {
  const deadline = Date.now() + seconds * 1000;
  let response: T | undefined;
  do response = await sendRequest(Math.min(MAX_WAIT_SECONDS, Math.max(0, deadline - Date.now()) / 1000), response);
  while (!isDone(response) && Date.now() < deadline);
  return response;
}

function isWaitOver(card: Card, until: WaitOptions['until']): boolean {
  return (isFinished(card.status) && !card.refreshing) || (until === 'fetched' && card.status === 'fetched');
}

function toBatchList(inputs: (string | BatchInput)[]) {
  const isUrl = (input: unknown) => typeof input === 'string' || input instanceof URL;
  if (!Array.isArray(inputs) || inputs.every(isUrl)) return { urls: inputs };
  return { items: inputs.map((input) => (isUrl(input) ? { url: input } : input)) };
}

/** A client of a linkcard server. A request that the server rejects throws an `ApiError`. */
export class Client {
  readonly admin: AdminClient;
  /** From a stream that the server ended. The next `events()` without `ids` resumes there. */
  #lastEventId: string | undefined;
  readonly #connection: Connection;
  readonly #key: string | undefined;

  constructor(options: ServerOptions) {
    this.#connection = new Connection(options);
    this.#key = options.key;
    this.admin = new AdminClient(this.#connection);
  }

  /** Requests a card, and waits until it is ready or failed, or for `wait` seconds. With `template`, `url` may be null. */
  async card(url: string | null, options: RequestOptions & WaitOptions = {}): Promise<Card> {
    parseOptions(CARD_SHAPE, options);
    const { wait = Infinity, until, signal, user, ...request } = options;
    const sendRequest = (wait: number, card?: Card) => {
      const call = { query: { wait, until }, signal, user };
      return card
        ? this.#connection.requestJson<Card>('GET', toPath('cards', card.id), call)
        : this.#connection.requestJson<Card>('POST', '/v1/cards', {
            ...call,
            body: { ...request, url: url ?? undefined },
          });
    };
    // A stale card ends the wait while the server refreshes it, unless `refresh` is set.
    const isDone = (card: Card) => isWaitOver(card, until) || (card.status === 'ready' && !request.refresh);
    return pollUntil(wait, sendRequest, isDone);
  }

  /** Reads a card by its id, at once or after at most `wait` seconds. */
  async getCard(id: string, options: WaitOptions = {}): Promise<Card> {
    parseOptions(WAIT_SHAPE, options);
    const { wait = 0, until, ...call } = options;
    const sendRequest = (wait: number) =>
      this.#connection.requestJson<Card>('GET', toPath('cards', id), { ...call, query: { wait, until } });
    return pollUntil(wait, sendRequest, (card) => isWaitOver(card, until));
  }

  /** One page of your cards, newest first. Pass its `next` as `cursor` for the next page. */
  async listCards(options: ListOptions = {}): Promise<CardList> {
    const { signal, user, ...query } = parseOptions(LIST_SHAPE, options);
    return this.#connection.requestJson('GET', '/v1/cards', { query, signal, user });
  }

  /** Fetches `url` now, and reports where each field came from and what became of each image. Nothing is stored. */
  async inspect(url: string, options: PreviewOptions & CallOptions = {}): Promise<Inspection> {
    const { signal, user, ...request } = parseOptions(INSPECT_SHAPE, options);
    const body = { ...request, url: toUrlString(url) };
    return this.#connection.requestJson('POST', '/v1/inspections', { body, signal, user });
  }

  async getStatus(options: CallOptions = {}): Promise<Status> {
    return this.#connection.requestJson('GET', '/v1/status', parseOptions(CALL_SHAPE, options));
  }

  /** The bytes of a card's image, or null if it has none. */
  async image({ image }: Pick<Card, 'image'>, options: CallOptions = {}): Promise<Uint8Array | null> {
    const call = parseOptions(CALL_SHAPE, options);
    if (image === undefined) throw new OptionError('image() expects a card, as card() or getCard() returns it.');
    // Always from this client's server, whichever public origin image.url has.
    return image && this.#connection.requestBytes('GET', `/v1/images/${image.url.split('/').at(-1)}`, call, 'image/');
  }

  /** Deletes a card and its images. */
  async deleteCard(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.requestBytes('DELETE', toPath('cards', id), parseOptions(CALL_SHAPE, options));
  }

  /** Deletes every card of a URL. */
  async deleteUrl(url: string, options: CallOptions = {}): Promise<void> {
    const query = { url: toUrlString(url) };
    await this.#connection.requestBytes('DELETE', '/v1/cards', { ...parseOptions(CALL_SHAPE, options), query });
  }

  /** Submits up to 10,000 URLs, or items that each have their own `data`, to the server's bulk lane. */
  async createBatch(inputs: (string | BatchInput)[], options: RequestOptions = {}): Promise<Batch> {
    parseOptions(REQUEST_SHAPE, options);
    const { signal, user, ...request } = options;
    return this.#connection.requestJson('POST', '/v1/batches', {
      body: { ...request, ...toBatchList(inputs) },
      signal,
      user,
    });
  }

  async getBatch(id: string, options: Omit<WaitOptions, 'until'> = {}): Promise<Batch> {
    parseOptions(BATCH_WAIT_SHAPE, options);
    const { wait = 0, ...call } = options;
    const sendRequest = (wait: number) =>
      this.#connection.requestJson<Batch>('GET', toPath('batches', id), { ...call, query: { wait } });
    return pollUntil(wait, sendRequest, (batch) => batch.status === 'done');
  }

  /** Each item of a batch with its current card, in the order of submission. */
  async *batchResults(id: string, options: CallOptions & { offset?: number } = {}): AsyncGenerator<BatchItem> {
    const { offset: firstOffset = 0, ...call } = parseOptions(RESULTS_SHAPE, options);
    const path = `${toPath('batches', id)}/results`;
    for (let offset: number | null = firstOffset; offset !== null;) {
      const query = { offset, limit: PAGE_SIZE };
      const page: BatchPage = await this.#connection.requestJson('GET', path, { ...call, query });
      yield* page.items;
      offset = page.next;
    }
  }

  /** Deletes a batch, but not its cards. */
  async deleteBatch(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.requestBytes('DELETE', toPath('batches', id), parseOptions(CALL_SHAPE, options));
  }

  /** Changes to your cards, until the loop exits or the server stops. With `ids`, it starts with their state. */
  async *events(options: CallOptions & { ids?: string[] } = {}): AsyncGenerator<CardEvent> {
    const { ids, ...call } = parseOptions(EVENTS_SHAPE, options);
    if (ids?.length === 0) return;
    try {
      const query = { id: ids?.join(',') };
      const input = { ...call, query, lastEventId: this.#lastEventId };
      const { body } = await this.#connection.open('GET', '/v1/events', input, 'text/event-stream');
      if (!ids) this.#lastEventId = undefined;
      const parser = new EventSourceParserStream(ids ? {} : { onId: (id) => (this.#lastEventId = id) });
      const messages = body!.pipeThrough(new TextDecoderStream()).pipeThrough(parser);
      for await (const { event, data } of messages) {
        if (event === 'card') yield { type: 'card', card: JSON.parse(data) as Card };
        if (event === 'deleted') yield { type: 'deleted', id: (JSON.parse(data) as { id: string }).id };
      }
    } catch (error) {
      throw this.#connection.toApiError(error, call.signal);
    }
  }

  /** Creates or replaces a template. */
  async putTemplate(
    name: string,
    source: z.input<typeof templateSourceSchema>,
    options: CallOptions = {},
  ): Promise<SavedTemplate> {
    const body = parseOptions(templateSourceSchema.shape, source);
    return this.#connection.requestJson('PUT', toPath('templates', name), {
      ...parseOptions(CALL_SHAPE, options),
      body,
    });
  }

  /** Renders a template without storing it or its image. */
  async previewTemplate(
    request: z.input<typeof templatePreviewRequestSchema>,
    options: CallOptions = {},
  ): Promise<TemplatePreview> {
    const body = parseOptions(templatePreviewRequestSchema.shape, request);
    return this.#connection.requestJson('POST', '/v1/template-previews', {
      ...parseOptions(CALL_SHAPE, options),
      body,
    });
  }

  async getTemplate(name: string, options: CallOptions = {}): Promise<Template> {
    return this.#connection.requestJson('GET', toPath('templates', name), parseOptions(CALL_SHAPE, options));
  }

  async listTemplates(options: CallOptions = {}): Promise<TemplateList['items']> {
    return (await this.#connection.requestJson<TemplateList>('GET', '/v1/templates', parseOptions(CALL_SHAPE, options)))
      .items;
  }

  async deleteTemplate(name: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.requestBytes('DELETE', toPath('templates', name), parseOptions(CALL_SHAPE, options));
  }

  /** Creates or replaces a font or an image, which templates refer to as `asset:NAME`. */
  async putAsset(name: string, bytes: Uint8Array, options: CallOptions = {}): Promise<Asset> {
    if (!(bytes instanceof Uint8Array)) throw new OptionError("putAsset() expects the file's content as a Uint8Array.");
    return this.#connection.requestJson('PUT', toPath('assets', name), {
      ...parseOptions(CALL_SHAPE, options),
      body: bytes,
    });
  }

  async listAssets(options: CallOptions = {}): Promise<Asset[]> {
    return (await this.#connection.requestJson<AssetList>('GET', '/v1/assets', parseOptions(CALL_SHAPE, options)))
      .items;
  }

  async deleteAsset(name: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.requestBytes('DELETE', toPath('assets', name), parseOptions(CALL_SHAPE, options));
  }

  /** An image URL for a public `<img>` tag, with a signature instead of the key. It sends no request. */
  signedLink(url: string | null, options: LookOptions & StoredTemplateOptions & { expiresAt?: Date } = {}): string {
    parseOptions(SIGNED_LINK_SHAPE, options);
    if (!this.#key) throw new OptionError('signedLink() requires a client that was created with a key.');
    const { expiresAt, data, ...cardOptions } = options;
    if (data && !options.template) throw new OptionError('data: requires a template');
    const query = {
      url: url === null && options.template ? undefined : toUrlString(url),
      ...cardOptions,
      ...toDataQuery(data),
    };
    return this.#connection.baseUrl + signRenderLink({ key: this.#key, query, expiresAt });
  }
}

export function createClient(options: ServerOptions): Client {
  return new Client(options);
}
