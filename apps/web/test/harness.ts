import { hash, randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createEmptyPreview } from '#contracts';
import { MemoryBroker } from '#messaging';
import { log } from '#telemetry';
import { createDatabase } from '../../../test/support/shared-servers.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { start } from '../src/main.ts';

log.level = 'silent';
const cleanups: (() => unknown)[] = [];
export const afterTest = (cleanup: () => unknown) => cleanups.push(cleanup);
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

export function createSqliteStore() {
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-web-'));
  afterTest(() => rmSync(directory, { recursive: true }));
  return { LINKCARD_DATA_DIR: directory };
}

export const createPostgresStore = async () => ({ LINKCARD_DATABASE_URL: await createDatabase() });

export const STORES: [string, () => any][] = [
  ['SQLite', createSqliteStore],
  ['PostgreSQL', createPostgresStore],
];

export const waitFor = <T>(check: () => T | Promise<T>) => waitUntil(String(check), check);

export function createImage(format = 'jpeg', bytes: Buffer = randomBytes(200)) {
  return { hash: hash('sha256', bytes).slice(0, 32), format, width: 1200, height: 630, bytes };
}

/** Replaces the workers, and lets a test publish each job's result. Nothing is fetched. */
export function createFakeWorkers(broker = new MemoryBroker()) {
  const jobs: any[] = [];
  const renderJobs: any[] = [];
  const publishResult = (job, result) => broker.publish('result', { lease: job.lease, timings: {}, ...result }, 60_000);
  const workers = {
    broker,
    jobs,
    renderJobs,
    publishResult,
    onJob: (() => {}) as (job: any) => unknown,
    /** Waits for the nth job, from 1. */
    job: (nth: number) => waitFor(() => jobs[nth - 1]),
    ready: (job, changes = {}) =>
      publishResult(job, {
        kind: 'ready',
        preview: { ...createEmptyPreview(job.url), title: 'A title' },
        image: job.renderOptions.layout === 'none' ? null : createImage(job.renderOptions.format),
        icon: null,
        pictureFailed: false,
        ...changes,
      }),
    fail: (job, code = 'timeout', retryAfterMs: number | null = null) =>
      publishResult(job, { kind: 'failed', error: { code, message: 'It failed.' }, retryAfterMs }),
    startFetcher() {
      for (const queue of ['fetch.live', 'fetch.bulk'] as const) {
        broker.consume(queue, 1, async (job) => {
          jobs.push(job);
          await workers.onJob(job);
        });
      }
      return workers;
    },
    startRenderer() {
      for (const queue of ['render.live', 'render.bulk'] as const) {
        broker.consume(queue, 1, async (job) => {
          renderJobs.push(job);
          if (job.placeholder) await publishResult(job, { kind: 'placeholder', image: createImage() });
          else await workers.ready(job, { preview: job.preview });
        });
      }
      return workers;
    },
  };
  return workers;
}

export async function startWeb(env, workers = createFakeWorkers().startFetcher().startRenderer()) {
  const app = await start({ env: { PORT: '0', ...env }, broker: workers.broker });
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= app.stop());
  afterTest(stop);

  async function call(method: string, path: string, body?: unknown, headers = {}) {
    const response = await fetch(app.url + path, {
      method,
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
      headers: { ...(body === undefined ? {} : { 'content-type': 'application/json' }), ...headers },
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const json = response.headers.get('content-type')?.includes('json') ? JSON.parse(bytes.toString()) : undefined;
    return { status: response.status, headers: response.headers, bytes, json };
  }
  const web = {
    url: app.url,
    workers,
    stop,
    call,
    get: (path: string, headers = {}) => call('GET', path, undefined, headers),
    delete: (path: string, headers = {}) => call('DELETE', path, undefined, headers),
    post: (body: object, query = '', headers = {}) => call('POST', `/v1/cards${query}`, body, headers),
    /** Completes every later job. */
    completeAllJobs() {
      workers.onJob = (job) => workers.ready(job);
      return web;
    },
    async events(query = '', headers = {}) {
      const abort = new AbortController();
      afterTest(() => abort.abort());
      const response = await fetch(`${app.url}/v1/events${query}`, { headers, signal: abort.signal });
      let text = '';
      void (async () => {
        for await (const part of response.body!.pipeThrough(new TextDecoderStream())) text += part;
      })().catch(() => {});
      return () =>
        [...text.matchAll(/^event: (.*)\ndata: (.*)\n\n/gm)].map(([, name, data]) => ({ name, ...JSON.parse(data) }));
    },
  };
  await waitFor(async () => (await web.get('/readyz')).status === 200);
  return web;
}

export const bearerHeader = (key: string) => ({ authorization: `Bearer ${key}` });
