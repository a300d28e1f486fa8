import { DatabaseSync } from 'node:sqlite';
import { toRequestUrl } from '#contracts';

/** The default of LINKCARD_HOST_MAX_REQUESTS. */
const MAX_ACTIVE_PER_HOST = 64;

/**
 * The list's rows and the URLs still to fetch, in a temporary file rather than in memory.
 * URLs are dequeued in round-robin order: every host's first, then every host's second, and so on.
 */
export class JobQueue {
  readonly #database = new DatabaseSync('');
  readonly #sql = this.#database.createTagStore();

  constructor() {
    this.#database.exec(`
      pragma journal_mode = off;
      create table rows (input text primary key, url text, line integer);
      create index rows_by_url on rows (url);
      create table jobs (url text primary key, host text, round integer, state text, has_timed_out integer);
      create index jobs_by_host on jobs (host, round);
      create index held_jobs on jobs (host, round) where state = 'held';
      create index due_jobs on jobs (round) where state = 'due';
      begin;
    `);
  }

  get isEmpty(): boolean {
    return !this.#sql.get`select 1 from rows limit 1`;
  }

  addRow(input: string, url: string, line: number): void {
    this.#sql.run`insert or ignore into rows values (${input}, ${url}, ${line})`;
  }

  /** Each URL once, in the order of the list. */
  *getUrls(): Generator<string> {
    const firsts = this.#sql.iterate`
      select url from rows as this where rowid = (select min(rowid) from rows where url = this.url) order by rowid`;
    for (const { url } of firsts) yield url as string;
  }

  /** The spellings of a URL in the list. */
  getRows(url: string): { input: string; line: number }[] {
    const rows = this.#sql.all`select input, line from rows where url = ${url} order by rowid`;
    return rows as { input: string; line: number }[];
  }

  /** The first spelling of `url` in the list, whose query a server may have signed. */
  getRequestUrl(url: string): string {
    return toRequestUrl(this.getRows(url)[0]!.input);
  }

  addJob(url: string): void {
    const { host } = new URL(url);
    const round = this.#sql.get`select coalesce(max(round), 0) + 1 as round from jobs where host = ${host}`!
      .round as number;
    this.#sql
      .run`insert into jobs values (${url}, ${host}, ${round}, ${round <= MAX_ACTIVE_PER_HOST ? 'due' : 'held'}, 0)`;
  }

  /** The next URL whose host is below MAX_ACTIVE_PER_HOST, or undefined until `release` is called. */
  take(): string | undefined {
    const job = this.#sql.get`
      update jobs set state = 'taken'
      where rowid = (select rowid from jobs where state = 'due' order by round, rowid limit 1) returning url`;
    return job?.url as string | undefined;
  }

  /** Puts a deferred URL behind the others of its host, so that each of them can become a probe. */
  requeue(url: string, hasTimedOut: boolean): void {
    this.#sql.run`
      update jobs set state = 'held', has_timed_out = ${Number(hasTimedOut)},
        round = (select max(round) + 1 from jobs where host = ${new URL(url).host})
      where url = ${url}`;
    this.release(url);
  }

  hasTimedOut(url: string): boolean {
    return this.#sql.get`select has_timed_out from jobs where url = ${url}`!.has_timed_out === 1;
  }

  /** Makes the next URL of the same host due. */
  release(url: string): void {
    this.#sql.run`
      update jobs set state = 'due' where rowid = (
        select rowid from jobs indexed by held_jobs
        where state = 'held' and host = ${new URL(url).host} order by round limit 1)`;
  }

  close(): void {
    this.#database.close();
  }
}
