import { hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import ipaddr from 'ipaddr.js';
import { ProblemException } from '../http/problem.exception.ts';
import { WebSettings } from '../settings.ts';
import { Database } from '../database/database.ts';
import { Batcher } from '../timing/batcher.ts';
import type { RequestContext } from './request-context.ts';

const WINDOW_MS = 60_000;

interface Quota {
  policy: 'client' | 'user' | 'address';
  subject: string;
  limit: number;
}
interface Charge {
  quotas: Quota[];
  cardCount: number;
}
/** The result of a charge, for the quota with the least remaining. */
interface ChargeResult extends Quota {
  allowed: boolean;
  remaining: number;
  endsAt: number;
}

/** The caller's IPv4 address or IPv6 /64 prefix. One subscriber usually holds a whole /64. */
export function getClientAddress({ reply }: RequestContext): string {
  const { ip } = reply.request;
  if (!ipaddr.isValid(ip)) return 'unknown';
  const address = ipaddr.process(ip);
  return address instanceof ipaddr.IPv6 ? address.parts.slice(0, 4).join(':') : address.toString();
}

/** Limits cold cards per minute. The counters are in the database, so a limit holds across replicas. */
@Injectable()
export class RateLimitService {
  private readonly batcher = new Batcher(256, (charges: Charge[]) => this.chargeAll(charges));

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
  ) {}

  isLimited(context: RequestContext): boolean {
    return this.getQuotas(context).length > 0;
  }

  async charge(context: RequestContext, cardCount: number): Promise<void> {
    const quotas = this.getQuotas(context);
    if (quotas.length === 0) return;
    const { policy, limit, allowed, remaining, endsAt } = await this.batcher.add({ quotas, cardCount });
    const resetSeconds = Math.max(1, Math.ceil((endsAt - Date.now()) / 1000));
    context.reply.headers({
      'ratelimit-policy': `"${policy}";q=${limit};w=${WINDOW_MS / 1000}`,
      ratelimit: `"${policy}";r=${remaining};t=${resetSeconds}`,
      'ratelimit-limit': limit,
      'ratelimit-remaining': remaining,
      'ratelimit-reset': resetSeconds,
    });
    if (allowed) return;
    const detail = `Each ${policy} may request ${limit} new cards a minute. ${remaining} remain, and this request needs ${cardCount}.`;
    throw new ProblemException('rate_limited', detail, resetSeconds);
  }

  private getQuotas(context: RequestContext): Quota[] {
    const { rateLimits } = this.settings.auth;
    const buildQuota = (policy: Quota['policy'], identity: string): Quota[] => {
      const limit = rateLimits[policy];
      // Hashed, so that the store holds neither addresses nor the callers' user names.
      return limit > 0 ? [{ policy, limit, subject: hash('sha256', `${policy} ${identity}`, 'base64url') }] : [];
    };
    if (context.isAnonymous) return buildQuota('address', getClientAddress(context));
    const user = context.reply.request.headers['linkcard-user'];
    return [
      ...buildQuota('client', context.client),
      ...(user ? buildQuota('user', `${context.client} ${String(user)}`) : []),
    ];
  }

  private async chargeAll(charges: Charge[]): Promise<ChargeResult[]> {
    const { sql } = this.database;
    const endsAt = (Math.floor(Date.now() / WINDOW_MS) + 1) * WINDOW_MS;
    const subjects = [...new Set(charges.flatMap(({ quotas }) => quotas.map(({ subject }) => subject)))].sort();
    const insert = (used: Map<string, number>) =>
      sql
        .insertInto('rate_windows')
        .values(subjects.map((subject) => ({ subject, ends_at: endsAt, used: used.get(subject) ?? 0 })));

    // A row must exist before it can be locked.
    await this.database.write(insert(new Map()).onConflict((conflict) => conflict.doNothing()));
    return this.database.transact(async (transaction) => {
      const windows = sql.selectFrom('rate_windows').selectAll().where('ends_at', '=', endsAt);
      const rows = await transaction.lock(windows.where('subject', 'in', subjects).orderBy('subject'));
      const used = new Map(rows.map((row) => [row.subject, row.used]));
      const results = charges.map((charge) => ({ ...consumeQuotas(used, charge), endsAt }));
      transaction.write(
        insert(used).onConflict((conflict) =>
          conflict.columns(['ends_at', 'subject']).doUpdateSet((row) => ({ used: row.ref('excluded.used') })),
        ),
      );
      return results;
    });
  }
}

/** Takes `cardCount` from every quota, or from none. */
function consumeQuotas(used: Map<string, number>, { quotas, cardCount }: Charge): Omit<ChargeResult, 'endsAt'> {
  const getRemaining = ({ subject, limit }: Quota) => Math.max(0, limit - (used.get(subject) ?? 0));
  const tightest = quotas.reduce((least, quota) => (getRemaining(quota) < getRemaining(least) ? quota : least));
  const allowed = getRemaining(tightest) >= cardCount;
  if (allowed) for (const { subject } of quotas) used.set(subject, (used.get(subject) ?? 0) + cardCount);
  return { ...tightest, allowed, remaining: getRemaining(tightest) };
}
