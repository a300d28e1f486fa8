import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { readLeaseMs, readRequestSettings } from '#contracts';
import { readMaxRetries } from '#pipeline';
import { readDenyHosts } from '#http-client';
import { readTemplateSettings } from '#templates';
import { readServiceSettings } from '#worker';
import {
  type Environment,
  readOpenFileLimit,
  readSetting,
  secondsSchema,
  urlSchema,
  integerSchema,
  type SettingName,
} from '#config';
import { readAuthSettings } from './auth/settings.ts';
import { readPostgresSettings } from './database/settings.ts';
import { readBucketSettings } from './images/settings.ts';
import { readWebhookSettings } from './webhooks/settings.ts';

export const DAY_MS = 86_400_000;

/** Web's validated settings. The class is also their injection token. */
export class WebSettings {
  readonly service;
  readonly publicUrl;
  readonly traceUrl;
  readonly dataDir;
  readonly postgres;
  readonly leaseMs;
  readonly maxRetries;
  readonly liveWaitMs;
  readonly maxUnfinished;
  readonly maxConnections;
  readonly ttlMs;
  readonly failedTtlMs;
  readonly retentionMs;
  readonly failedRetentionMs;
  readonly maxStoreBytes;
  readonly request;
  readonly denyHosts;
  readonly auth;
  readonly bucket;
  readonly webhooks;
  readonly templates;

  constructor(env: Environment) {
    const read = <T>(name: SettingName, schema: z.ZodType<T>) => readSetting(env, name, schema);
    const daysSchema = z.coerce
      .number({ error: 'must be a number of days' })
      .positive({ error: 'must be above 0' })
      .transform((count) => Math.ceil(count * DAY_MS));

    this.service = readServiceSettings(env);
    this.publicUrl = read('LINKCARD_PUBLIC_URL', urlSchema('http', 'https').optional())?.replace(/\/+$/, '') ?? '';
    this.traceUrl = read('LINKCARD_TRACE_URL', urlSchema('http', 'https').optional()) ?? null;
    this.dataDir = read('LINKCARD_DATA_DIR', z.string().default(join(getUserDataDirectory(env), 'linkcard')));
    this.postgres = readPostgresSettings(env);
    this.leaseMs = readLeaseMs(env);
    this.maxRetries = readMaxRetries(env);
    this.liveWaitMs = read('LINKCARD_LIVE_WAIT_SECONDS', secondsSchema(5));
    this.maxUnfinished = read('LINKCARD_MAX_UNFINISHED_CARDS', integerSchema(1, 10_000_000).default(200_000));
    // In `linkcard serve`, the fetcher may use half of the same file descriptors.
    const defaultConnections = Math.min(10_000, Math.floor(readOpenFileLimit() / 3));
    this.maxConnections = read('LINKCARD_MAX_CONNECTIONS', integerSchema(1, 1_000_000).default(defaultConnections));
    this.ttlMs = read('LINKCARD_FRESH_SECONDS', secondsSchema(86_400, 365 * 86_400));
    this.failedTtlMs = read('LINKCARD_FAILED_FRESH_SECONDS', secondsSchema(60));
    this.retentionMs = read('LINKCARD_RETENTION_DAYS', daysSchema.optional());
    this.failedRetentionMs = read('LINKCARD_FAILED_RETENTION_DAYS', daysSchema.default(7 * DAY_MS));
    this.maxStoreBytes = read('LINKCARD_MAX_STORE_BYTES', integerSchema(1, Number.MAX_SAFE_INTEGER).optional());
    this.request = readRequestSettings(env);
    this.denyHosts = readDenyHosts(env);
    this.auth = readAuthSettings(env, this.service.host);
    this.templates = readTemplateSettings(env);
    this.bucket = readBucketSettings(env);
    this.webhooks = readWebhookSettings(env, this.auth.clients);
  }
}

function getUserDataDirectory(env: Environment): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  if (process.platform === 'win32') return env.LOCALAPPDATA || homedir();
  return env.XDG_DATA_HOME || join(homedir(), '.local', 'share');
}
