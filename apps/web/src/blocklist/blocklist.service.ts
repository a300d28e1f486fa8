import { Injectable, type OnModuleInit } from '@nestjs/common';
import { type BlockedHostList, type CardErrorData, MAX_MESSAGE_ARRAY_LENGTH } from '#contracts';
import { getHost, isHostDenied, unmapAddress } from '#http-client';
import { ChangeFeed } from '../database/change-feed.ts';
import { Database, type Query } from '../database/database.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { WebSettings } from '../settings.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';

/** Bounds the delay on a replica that missed a notification. */
const RELOAD_INTERVAL_MS = 5000;
/** A card from any other blocked host is still masked. */
const MAX_HOSTS_PER_JOB = MAX_MESSAGE_ARRAY_LENGTH;

/** The hosts whose cards and images are not served: LINKCARD_DENY_HOSTS, and those that an administrator blocked. */
@Injectable()
export class BlocklistService implements OnModuleInit {
  /** Replaced on each change, so its identity tells a cache whether it is still valid. */
  blockedHosts: ReadonlySet<string> = new Set();
  /** When this process first loaded `blockedHosts`, or last saw it change. */
  changedAt = 0;
  private readonly deniedHosts: ReadonlySet<string>;
  private isLoaded = false;
  private lastReload: Promise<unknown> = Promise.resolve();

  constructor(
    settings: WebSettings,
    private readonly database: Database,
    private readonly changes: ChangeFeed,
    private readonly periodicTasks: PeriodicTasks,
  ) {
    this.deniedHosts = new Set(settings.denyHosts);
  }

  onModuleInit(): void {
    const task = this.periodicTasks.schedule(RELOAD_INTERVAL_MS, 'reload the blocklist', () => this.reload());
    this.changes.on('change', ({ isBlocklistChanged }) => {
      if (isBlocklistChanged) this.reload().catch(() => task.wake());
    });
  }

  /** False until the list is loaded. */
  get isEmpty(): boolean {
    return this.isLoaded && this.deniedHosts.size === 0 && this.blockedHosts.size === 0;
  }

  /** Call before reading cards, so that none is served between the start and the first load. */
  async ensureLoaded(): Promise<void> {
    if (!this.isLoaded) await this.reload();
  }

  /** The `forbidden_host` error for `url`, if its host or a parent domain is listed. */
  findError(url: string | undefined): CardErrorData | undefined {
    const parsed = url === undefined || this.isEmpty ? null : URL.parse(url);
    if (!parsed) return undefined;
    const host = getHost(parsed);
    const code = 'forbidden_host';
    if (isHostDenied(host, this.deniedHosts)) return { code, message: `${host} is in LINKCARD_DENY_HOSTS.` };
    if (isHostDenied(host, this.blockedHosts)) return { code, message: `${host} is blocked by an administrator.` };
    return undefined;
  }

  /** The hosts that the fetcher must not request for `url`: its own if blocked, then the most recently blocked. */
  getHostsForJob(url: string): string[] | undefined {
    if (this.blockedHosts.size === 0) return undefined;
    const ownHosts = this.findError(url) ? [unmapAddress(getHost(new URL(url)))] : [];
    return [...new Set([...ownHosts, ...this.blockedHosts.values().take(MAX_HOSTS_PER_JOB - 1)])];
  }

  async list(): Promise<BlockedHostList> {
    const rows = await this.database.scan(this.database.sql.selectFrom('blocked_hosts').selectAll().orderBy('host'));
    const items = [
      ...[...this.deniedHosts].map((host) => ({ host, createdBy: null, createdAt: null })),
      ...rows.map((row) => ({
        host: row.host,
        createdBy: row.created_by,
        createdAt: new Date(row.created_at).toJSON(),
      })),
    ];
    return { items };
  }

  block(host: string, adminName: string): Promise<void> {
    const row = { host, created_by: adminName, created_at: Date.now() };
    return this.commit(
      this.database.sql
        .insertInto('blocked_hosts')
        .values(row)
        .onConflict((conflict) => conflict.doNothing()),
    );
  }

  async unblock(host: string): Promise<void> {
    await this.reload();
    if (isHostDenied(host, this.deniedHosts) && !this.blockedHosts.has(host)) {
      throw new ProblemException('invalid_request', `host: ${host} is in LINKCARD_DENY_HOSTS. Remove it there.`);
    }
    if (isHostDenied(host, this.blockedHosts) && !this.blockedHosts.has(host)) {
      throw new ProblemException(
        'invalid_request',
        `host: a parent domain of ${host} is blocked. Unblock that domain.`,
      );
    }
    await this.commit(this.database.sql.deleteFrom('blocked_hosts').where('host', '=', host));
  }

  private async commit(query: Query): Promise<void> {
    await this.database.transact((transaction) => {
      transaction.write(query);
      transaction.notify({ cards: [], images: [], isBlocklistChanged: true });
      return Promise.resolve();
    });
    await this.reload();
  }

  /** Reloads run in sequence, so that an older list never replaces a newer one. */
  private reload(): Promise<void> {
    const reloading = this.lastReload.then(async () => {
      const rows = await this.database.read(
        this.database.sql.selectFrom('blocked_hosts').select('host').orderBy('created_at', 'desc'),
      );
      const hosts = new Set(rows.map(({ host }) => host));
      if (!this.isLoaded || hosts.symmetricDifference(this.blockedHosts).size > 0) {
        this.blockedHosts = hosts;
        this.changedAt = this.database.getTime();
      }
      this.isLoaded = true;
    });
    this.lastReload = reloading.catch(() => {});
    return reloading;
  }
}
