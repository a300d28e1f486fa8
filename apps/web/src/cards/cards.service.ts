import { Injectable } from '@nestjs/common';
import { type CardOptions, normalizeUrl } from '#contracts';
import { withTraceparent } from '#telemetry';
import type { RequestContext } from '../auth/request-context.ts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { formatPageKey, getUrlKey } from '../card-store/card-key.ts';
import { CardSubscriptions } from '../card-store/card-subscriptions.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import { LastAccessTracker } from '../card-store/last-access-tracker.ts';
import { Database } from '../database/database.ts';
import { isId } from '../database/random-id.ts';
import type { CardRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import type { Priority } from '../jobs/backlog.service.ts';
import { isPostponed, isServable } from '../jobs/job-state.ts';
import { WebSettings } from '../settings.ts';
import { TemplatesService } from '../templates/templates.service.ts';
import { WebhookSubscriptions } from '../webhooks/webhook-subscriptions.ts';
import { AdmissionService } from './admission.service.ts';
import { BatchExpander } from './batch-expander.ts';
import { CardDeletionService } from './card-deletion.service.ts';
import { type CardRequest, parseCardRequest } from './card-request.ts';
import { getRequiredAction, hasOutdatedBlock, showsLatestVersion } from './request-transition.ts';
import type { WaitOptions } from './cards.schemas.ts';
import { JobEnqueuer } from './job-enqueuer.ts';

@Injectable()
export class CardsService {
  /** Uncommitted requests by page key, so that concurrent requests for one page are charged once. */
  private readonly pendingRequests = new Map<string, Promise<boolean>>();

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly cards: CardRepository,
    private readonly admission: AdmissionService,
    private readonly enqueuer: JobEnqueuer,
    private readonly subscriptions: CardSubscriptions,
    private readonly deletion: CardDeletionService,
    private readonly lastAccess: LastAccessTracker,
    private readonly webhooks: WebhookSubscriptions,
    private readonly blocklist: BlocklistService,
    private readonly templates: TemplatesService,
    private readonly batches: BatchExpander,
  ) {}

  /** Returns the stored card, or starts its job and waits as `waitOptions` say. */
  async requestCard(
    context: RequestContext,
    url: string | undefined,
    options: CardOptions,
    waitOptions: WaitOptions,
    { postsWebhook = false, waitsItself = false } = {},
  ) {
    this.admission.assertOptionsAllowed(context, options);
    const template = await this.templates.createReference(context, options);
    const request = parseCardRequest(context.client, url, options, this.settings.request, template);
    const hasWebhook = postsWebhook && this.webhooks.isEnabled(context);
    const isAwaited =
      waitOptions.wait > 0 || waitsItself || hasWebhook || this.subscriptions.hasClientSubscriber(context.client);
    const card = await this.findOrEnqueue(context, request, isAwaited);
    this.lastAccess.recordCardAccess(card);
    const isStored = showsLatestVersion(card) && !request.refresh;
    if (postsWebhook) await this.webhooks.subscribe(context, card, options.reference, isStored);
    return isStored ? card : this.waitForCard(context, card, waitOptions);
  }

  async get(context: RequestContext, id: string, waitOptions: WaitOptions): Promise<CardRow> {
    const card = await this.find(context, id);
    this.resumeJob(context, card);
    return card.job_state ? this.waitForCard(context, card, waitOptions) : card;
  }

  /** Moves a postponed job to the live lane. If that fails, it still runs from the bulk lane. */
  resumeJob(context: RequestContext, card: CardRow): void {
    if (isPostponed(card) && this.admission.tryAdmitToLiveLane(context)) this.enqueuer.resume(card).catch(() => {});
  }

  async delete(context: RequestContext, id: string): Promise<void> {
    await this.batches.expandAll(context.client, (await this.find(context, id)).url_key);
    await this.deletion.deleteCards([id]);
  }

  async deleteByUrl(context: RequestContext, url: string): Promise<void> {
    const urlKey = getUrlKey(context.client, normalizeUrl(url, this.settings.request.maxUrlLength));
    await this.batches.expandAll(context.client, urlKey);
    const ids = (await this.cards.findByUrlKey(urlKey)).map(({ id }) => id);
    // `*` is legal in a URL, so it is taken for a wildcard only if no card has that exact URL.
    if (ids.length === 0 && url.includes('*')) {
      const detail =
        'url: must be one exact URL, and * is not a wildcard. To purge a host, use DELETE /v1/admin/cards?host=HOST.';
      throw new ProblemException('invalid_request', detail);
    }
    await this.deletion.deleteCards(ids);
  }

  private async find(context: RequestContext, id: string): Promise<CardRow> {
    const card = isId(id) ? await this.cards.findById(id) : undefined;
    if (card?.client !== context.client) throw createNotFoundError();
    this.lastAccess.recordCardAccess(card);
    return card;
  }

  private async waitForCard({ reply }: RequestContext, card: CardRow, { wait, until }: WaitOptions): Promise<CardRow> {
    // A caller who waits for a card that is already served is waiting for its completion.
    const isDone = (latest: CardRow) =>
      (isServable(card) ? latest.job_state === null : isServable(latest)) ||
      (until === 'fetched' && latest.status === 'fetched');
    const latest = await this.subscriptions.waitUntil(card, isDone, wait * 1000, reply);
    if (!latest) throw createNotFoundError();
    return latest;
  }

  private async findOrEnqueue(
    context: RequestContext,
    request: CardRequest,
    isAwaited: boolean,
    canJoin = true,
  ): Promise<CardRow> {
    const stored = await this.cards.findByKey(request, this.admission.getReadDelayMs(context, isAwaited));
    const now = this.database.getTime();
    request.refresh ||= hasOutdatedBlock(stored, this.blocklist.changedAt, now);
    const action = getRequiredAction(stored, request.refresh, 'live', now);
    if (action === 'none') return stored!;
    // The stored card is returned even if the database rejects its renewal.
    if (action === 'renew') return this.enqueuer.enqueueLive(request).catch(() => stored!);
    // The job was already admitted and charged. If the live lane is full, it keeps its position in the bulk lane.
    if (action === 'promote')
      return this.admission.tryAdmitToLiveLane(context) ? this.enqueue(context, request) : stored!;

    const key = formatPageKey(request);
    const pending = this.pendingRequests.get(key);
    // After a rejection each request proceeds alone. Joining again would take quadratic time.
    if (pending && canJoin) return this.findOrEnqueue(context, request, isAwaited, await pending);
    const priority = this.admission.selectPriority(context, isAwaited);
    const enqueued = this.admission.admitLive(context, request).then(() => this.enqueue(context, request, priority));
    const settle = (isEnqueued: boolean) => () => {
      this.pendingRequests.delete(key);
      return isEnqueued;
    };
    this.pendingRequests.set(key, enqueued.then(settle(true), settle(false)));
    return enqueued;
  }

  private enqueue(context: RequestContext, request: CardRequest, priority?: Priority): Promise<CardRow> {
    return withTraceparent(context.traceparent, () => this.enqueuer.enqueueLive(request, priority));
  }
}

function createNotFoundError(): ProblemException {
  return new ProblemException('not_found', 'There is no such card.');
}
