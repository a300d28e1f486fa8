import { z } from 'zod';
import { booleanSchema, type Environment, integerSchema, MIB, readSetting, secondsSchema } from '#config';
import { readFetchSettings } from '#fetching';

export function readBrowserSettings(env: Environment) {
  return {
    fetch: readFetchSettings(env),
    executablePath: readSetting(env, 'LINKCARD_BROWSER_PATH', z.string().optional()),
    searchPath: env.PATH ?? process.env.PATH ?? '',
    sandbox: readSetting(env, 'LINKCARD_BROWSER_SANDBOX', booleanSchema.default(true)),
    concurrency: readSetting(env, 'LINKCARD_BROWSER_CONCURRENCY', integerSchema(1, 256).default(4)),
    timeoutMs: readSetting(env, 'LINKCARD_BROWSER_TIMEOUT_SECONDS', secondsSchema(10, 600)),
    idleMs: readSetting(env, 'LINKCARD_BROWSER_IDLE_SECONDS', secondsSchema(60)),
    maxBytes: readSetting(env, 'LINKCARD_BROWSER_MAX_BYTES', integerSchema(1024, 1024 * MIB).default(32 * MIB)),
    maxRequests: readSetting(env, 'LINKCARD_BROWSER_MAX_REQUESTS', integerSchema(1, 10_000).default(500)),
    maxMemoryBytes: readSetting(
      env,
      'LINKCARD_BROWSER_MEMORY_BYTES',
      integerSchema(128 * MIB, 2 ** 40).default(512 * MIB),
    ),
  };
}
export type BrowserSettings = ReturnType<typeof readBrowserSettings>;
