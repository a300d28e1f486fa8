import { type NameServer, type SampleSites, startNameServer, startSampleSites } from '#sample-sites';
import { startPostgreSql } from '../test/support/postgresql.ts';
import { startRabbitMq } from '../test/support/rabbitmq.ts';
import { generatePages } from './pages/generate-pages.ts';
import { PageTemplate } from './pages/page-template.ts';
import type { Results } from './results.ts';

export const MODES = ['one-process', 'services'] as const;
export type Mode = (typeof MODES)[number];
export const MODE_NAMES: Record<Mode, string> = { 'one-process': 'one process', services: 'services' };

export type Scenario = (bench: Bench, mode: Mode) => Promise<void>;

export interface Options {
  /** Multiplies durations and counts, but no rate. */
  scale: number;
  /** Healthy cards in each isolation case. */
  samples: number;
  profileDir: string | undefined;
  /** A built checkout of an earlier release. */
  baselineDir: string | undefined;
  /** Served instead of the generated pages. */
  savedPages: Buffer[] | undefined;
  /** Additional environment variables for the product. */
  env: NodeJS.ProcessEnv;
}

/** State shared by the scenarios of one run. */
export class Bench {
  readonly options: Options;
  readonly results: Results;
  sites!: SampleSites;
  nameServer!: NameServer;
  scenario = '';
  private readonly disposables = new AsyncDisposableStack();
  private readonly shared = new Map<string, Promise<unknown>>();
  private lastId = 0;

  constructor(options: Options, results: Results) {
    this.options = options;
    this.results = results;
  }

  async start(): Promise<this> {
    this.sites = await startSampleSites({
      https: true,
      countIds: false,
      // Every fifth id has a large photo, so this keeps the photo's size independent of the page.
      getCustomPage: (id, photoUrl) => pages[Math.floor(id / 5) % pages.length]!.render(photoUrl),
    });
    const pages = (this.options.savedPages ?? generatePages()).map((page) => new PageTemplate(page, this.sites.origin));
    this.nameServer = await startNameServer();
    this.disposables.defer(() => this.sites.close());
    this.disposables.defer(() => this.nameServer.close());
    return this;
  }

  /** The product's environment: loopback is allowed, and DNS queries go to the loopback name server. */
  get env(): NodeJS.ProcessEnv {
    return {
      LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
      LINKCARD_DNS_SERVERS: this.nameServer.address,
      NODE_EXTRA_CA_CERTS: this.sites.https!.caFile,
      ...this.options.env,
    };
  }

  /** Returns a unique id for a page, its photo and its host. */
  getNextId = (): number => ++this.lastId;
  scaleSeconds = (full: number) => ({ seconds: Math.max(0.3, full * this.options.scale) });
  scaleCount = (full: number, minCount = 1) => ({ count: Math.max(minCount, Math.round(full * this.options.scale)) });

  /** Calls `create` once per run for each `key`. */
  memoize<T>(key: string, create: () => Promise<T>): Promise<T> {
    if (!this.shared.has(key)) this.shared.set(key, create());
    return this.shared.get(key) as Promise<T>;
  }

  startInfrastructure() {
    const register = async <T extends { close(): Promise<void> }>(starting: Promise<T>) =>
      this.disposables.adopt(await starting, (server) => server.close());
    return this.memoize('infrastructure', () => Promise.all([register(startRabbitMq()), register(startPostgreSql())]));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.disposables.disposeAsync();
  }
}
