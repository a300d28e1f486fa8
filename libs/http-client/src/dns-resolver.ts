import type { RecordWithTtl } from 'node:dns';
import { Resolver } from 'node:dns/promises';
import { LRUCache } from 'lru-cache';
import { readHostsFile } from './hosts-file.ts';

/**
 * How long an A result, and an AAAA result, waits for the other. Many networks have no IPv6 route, so AAAA records
 * are used alone only after the A query has been retried.
 */
const OTHER_FAMILY_MS = [50, 2500];
const MAX_TTL_SECONDS = 60;

/** Resolves names through c-ares, which does not use libuv's thread pool and applies no search domains. */
export class DnsResolver {
  readonly #resolver = new Resolver({ timeout: 1000, tries: 5 });
  readonly #hosts = readHostsFile();
  readonly #cache = new LRUCache<string, string[]>({ max: 2000 });
  readonly #pending = new Map<string, Promise<string[]>>();

  constructor(servers: readonly string[]) {
    if (servers.length > 0) this.#resolver.setServers(servers);
  }

  /** IPv4 addresses come first. Empty if the name has no address or the query failed. */
  async resolve(name: string): Promise<string[]> {
    return this.#hosts.get(name) ?? this.#cache.get(name) ?? this.#pending.get(name) ?? this.#query(name);
  }

  close(): void {
    this.#resolver.cancel();
  }

  #query(name: string): Promise<string[]> {
    const pending = this.#queryBothFamilies(name).then((records) => {
      const addresses = records.map(({ address }) => address);
      const seconds = Math.min(MAX_TTL_SECONDS, ...records.map(({ ttl }) => ttl));
      if (addresses.length > 0 && seconds > 0) this.#cache.set(name, addresses, { ttl: seconds * 1000 });
      this.#pending.delete(name);
      return addresses;
    });
    this.#pending.set(name, pending);
    return pending;
  }

  #queryBothFamilies(name: string): Promise<RecordWithTtl[]> {
    return new Promise((resolve) => {
      const recordsByFamily: RecordWithTtl[][] = [];
      let timer: NodeJS.Timeout | undefined;
      const finish = () => {
        clearTimeout(timer);
        resolve(recordsByFamily.flat());
      };
      const onRecords = (family: number, records: RecordWithTtl[]) => {
        recordsByFamily[family] = records;
        if (recordsByFamily[1 - family]) finish();
        else if (records.length > 0) timer = setTimeout(finish, OTHER_FAMILY_MS[family]);
      };
      [this.#resolver.resolve4(name, { ttl: true }), this.#resolver.resolve6(name, { ttl: true })].forEach(
        (query, family) => void query.catch(() => []).then((records) => onRecords(family, records)),
      );
    });
  }
}
