import { readFetchTimeouts, readMaxHtmlBytes, readRequestSettings } from '#contracts';
import { readGuardSettings } from '#http-client';
import { readDecoderLimits } from '#rendering';
import {
  type Environment,
  booleanSchema,
  MIB,
  readOpenFileLimit,
  readSetting,
  secondsSchema,
  integerSchema,
  type SettingName,
} from '#config';
import { hostHeadersSchema } from './host-headers.ts';

/** The default leaves half of the file descriptors for API connections, the database and the broker. */
function createMaxSocketsSchema() {
  const files = readOpenFileLimit();
  return integerSchema(2, 1_000_000)
    .refine((cap) => cap < files, { error: `must be below this process's limit of ${files} open files (ulimit -n)` })
    .default(Math.min(10_000, Math.floor(files / 2)));
}

export function readFetchSettings(env: Environment) {
  const count = (name: SettingName, fallback: number, min: number, max: number) =>
    readSetting(env, name, integerSchema(min, max).default(fallback));
  const time = (name: SettingName, fallback: number) => readSetting(env, name, secondsSchema(fallback, 600));
  return {
    ...readGuardSettings(env),
    maxUrlLength: readRequestSettings(env).maxUrlLength,
    hostHeaders: readSetting(env, 'LINKCARD_HOST_HEADERS', hostHeadersSchema),
    obeyRobots: readSetting(env, 'LINKCARD_OBEY_ROBOTS', booleanSchema.default(false)),
    ...readFetchTimeouts(env),
    bodyMs: time('LINKCARD_BODY_TIMEOUT_SECONDS', 1),
    maxRedirects: count('LINKCARD_MAX_REDIRECTS', 10, 0, 50),
    maxHtmlBytes: readMaxHtmlBytes(env),
    maxImageCandidates: count('LINKCARD_PICTURE_CANDIDATES', 3, 1, 10),
    // With its icon and text, an image must fit in RabbitMQ's 16 MiB message limit.
    maxImageBytes: count('LINKCARD_MAX_PICTURE_BYTES', 10 * MIB, 1024, 15 * MIB),
    decoderLimits: readDecoderLimits(env),
    iconWaitMs: time('LINKCARD_ICON_WAIT_SECONDS', 0.3),
    maxSockets: readSetting(env, 'LINKCARD_MAX_SOCKETS', createMaxSocketsSchema()),
    hostConcurrency: count('LINKCARD_HOST_CONCURRENCY', 8, 1, 10_000),
    hostMaxRequests: count('LINKCARD_HOST_MAX_REQUESTS', 64, 1, 10_000),
    hostDownMs: time('LINKCARD_HOST_DOWN_SECONDS', 15),
    stallMs: time('LINKCARD_STALL_SECONDS', 1),
    maxWaitMs: time('LINKCARD_FETCH_WAIT_SECONDS', 5),
    bulkFetches: count('LINKCARD_BULK_FETCHES', 64, 1, 10_000),
    budgetBytes: count('LINKCARD_BODY_BUDGET_BYTES', 128 * MIB, 64 * 1024, 16_384 * MIB),
  };
}
export type FetchSettings = ReturnType<typeof readFetchSettings>;
