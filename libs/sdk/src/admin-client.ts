import {
  type AdminCardList,
  adminCardListQuerySchema,
  type BlockedHostList,
  type CardListQuery,
  type HostUsage,
  type PurgeResult,
} from '#contracts';
import { CALL_SHAPE, type CallOptions, type Connection, toPath } from './connection.ts';
import { OptionError, parseOptions } from './options.ts';

/** A count or a purge responds after all of a host's cards. Node's `fetch` waits no longer than this for a response. */
const HOST_SCAN_TIMEOUT_MS = 300_000;

export type ListOptions = Partial<CardListQuery> & CallOptions;

const LIST_SHAPE = { ...adminCardListQuerySchema.shape, ...CALL_SHAPE };

/** The `/v1/admin` endpoints. The client's key must be an admin key. */
export class AdminClient {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** One page of all clients' cards, newest first. */
  async listCards(options: ListOptions & { client?: string } = {}): Promise<AdminCardList> {
    const { signal, user, ...query } = parseOptions(LIST_SHAPE, options);
    return this.#connection.requestJson('GET', '/v1/admin/cards', { query, signal, user });
  }

  /** Counts the cards that a purge or a block of `host` would affect. */
  async getHostUsage(host: string, options: CallOptions = {}): Promise<HostUsage> {
    return this.#connection.requestJson('GET', toPath('admin/hosts', host), {
      ...parseOptions(CALL_SHAPE, options),
      timeoutMs: HOST_SCAN_TIMEOUT_MS,
    });
  }

  /** Deletes all clients' cards of a host and its subdomains. */
  async purgeHost(host: string, options: CallOptions = {}): Promise<PurgeResult> {
    if (typeof host !== 'string') throw new OptionError('purgeHost() expects a host name.');
    return this.#connection.requestJson('DELETE', '/v1/admin/cards', {
      ...parseOptions(CALL_SHAPE, options),
      query: { host },
      timeoutMs: HOST_SCAN_TIMEOUT_MS,
    });
  }

  async listBlockedHosts(options: CallOptions = {}): Promise<BlockedHostList['items']> {
    const call = parseOptions(CALL_SHAPE, options);
    return (await this.#connection.requestJson<BlockedHostList>('GET', '/v1/admin/blocked-hosts', call)).items;
  }

  /** Stops fetching and serving a host and its subdomains, on every replica. */
  async blockHost(host: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.requestBytes('PUT', toPath('admin/blocked-hosts', host), parseOptions(CALL_SHAPE, options));
  }

  async unblockHost(host: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.requestBytes(
      'DELETE',
      toPath('admin/blocked-hosts', host),
      parseOptions(CALL_SHAPE, options),
    );
  }
}
