import { Injectable } from '@nestjs/common';
import type { CardOptions } from '#contracts';
import { getClientAddress, RateLimitService } from '../auth/rate-limit.service.ts';
import type { RequestContext } from '../auth/request-context.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import type { CardRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { BacklogService, type Priority } from '../jobs/backlog.service.ts';
import { LiveLaneMonitor } from '../jobs/live-lane.monitor.ts';
import { WebSettings } from '../settings.ts';
import type { CardRequest } from './card-request.ts';
import { wouldFetchPage } from './request-transition.ts';

/** The limits for visitors of a public service, who could otherwise fill the disk with variants of one URL. */
const PUBLIC_CARDS_PER_URL = { free: 8, max: 64 };
/** The rest of a client's limit of unfinished cards is left for those that a caller awaits. */
const MAX_POSTPONED_SHARE = 1 / 4;
/** The requests of a flood wait this long to share a query, and then a commit. Each costs far more than a row. */
const FLOOD_DELAY_MS = { unsaturated: 4, saturated: 12 };

/** Decides whether jobs may be started. A request for a stored card needs no admission. */
@Injectable()
export class AdmissionService {
  constructor(
    private readonly settings: WebSettings,
    private readonly cards: CardRepository,
    private readonly liveLane: LiveLaneMonitor,
    private readonly backlog: BacklogService,
    private readonly rateLimits: RateLimitService,
  ) {}

  assertOptionsAllowed(
    { isAnonymous }: RequestContext,
    { layout, javascript }: Pick<CardOptions, 'layout' | 'javascript'>,
  ): void {
    if (!isAnonymous || this.settings.auth.isBrowserPublic || (layout !== 'screenshot' && javascript !== 'always'))
      return;
    const detail = 'layout=screenshot and javascript=always need an API key, unless LINKCARD_PUBLIC_BROWSER is true.';
    throw new ProblemException('forbidden', detail);
  }

  tryAdmitToLiveLane(context: RequestContext): boolean {
    return this.liveLane.tryAdmit(context.isAnonymous ? getClientAddress(context) : context.client);
  }

  getReadDelayMs({ client }: RequestContext, isAwaited: boolean): number {
    if (isAwaited || !this.backlog.isFlooding(client)) return 0;
    return FLOOD_DELAY_MS[this.liveLane.checkSaturation() ? 'saturated' : 'unsaturated'];
  }

  /** Throws if the job would be postponed, and the client has too many such jobs. */
  selectPriority({ client }: RequestContext, isAwaited: boolean): Priority {
    const priority = isAwaited ? 'normal' : this.backlog.assignPriority(client);
    const maxPostponed = this.settings.maxUnfinished * MAX_POSTPONED_SHARE;
    if (priority === 'postponed' && this.backlog.getLiveCount(client) >= maxPostponed)
      throw this.createOverloadedError();
    return priority;
  }

  async admitLive(context: RequestContext, request: CardRequest): Promise<void> {
    this.admitToLiveLane(context);
    const siblings = this.isLimited(context) ? await this.cards.findByUrlKey(request.url_key) : [];
    await this.admit(context, 1, this.getCost(context, request, siblings));
  }

  /** True if the caller's limits depend on which cards are stored. */
  isLimited(context: RequestContext): boolean {
    return context.isAnonymous || this.rateLimits.isLimited(context);
  }

  canStartJobs({ client }: RequestContext, jobCount: number): boolean {
    return jobCount === 0 || this.backlog.getCount(client) + jobCount <= this.settings.maxUnfinished;
  }

  /** Admits a live job that has no card. It costs as much as one page request. */
  async admitTransient(context: RequestContext): Promise<void> {
    this.admitToLiveLane(context);
    await this.admit(context, 0, 1);
  }

  /** The rate-limit units of a request that starts a job. Throws if a visitor may not create the card. */
  getCost({ isAnonymous }: RequestContext, request: CardRequest, siblings: CardRow[]): number {
    if (isAnonymous && siblings.length >= PUBLIC_CARDS_PER_URL.free) {
      if (siblings.length < PUBLIC_CARDS_PER_URL.max || siblings.some(({ variant }) => variant === request.variant))
        return 1;
      const detail = `Without an API key, one URL may have at most ${PUBLIC_CARDS_PER_URL.max} cards with different options.`;
      throw new ProblemException('forbidden', detail);
    }
    return wouldFetchPage(request, siblings, Date.now()) ? 1 : 0;
  }

  async admit(context: RequestContext, jobCount: number, cost: number): Promise<void> {
    const { maxUnfinished } = this.settings;
    if (!this.canStartJobs(context, jobCount)) {
      throw new ProblemException(
        'too_many_unfinished',
        `A client may have ${maxUnfinished} unfinished cards at most.`,
        30,
      );
    }
    if (cost > 0) await this.rateLimits.charge(context, cost);
  }

  private admitToLiveLane(context: RequestContext): void {
    if (!this.tryAdmitToLiveLane(context)) throw this.createOverloadedError();
  }

  private createOverloadedError(): ProblemException {
    const detail = 'The live lane is full. Try again soon, or send a batch.';
    return new ProblemException('overloaded', detail, Math.ceil(this.settings.liveWaitMs / 1000));
  }
}
