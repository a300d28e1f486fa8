import { type Environment, readSetting, integerSchema, secondsSchema, SettingError, MIB } from '#config';
import { languageSchema } from './render-options.ts';
import { DEFAULT_MAX_URL_LENGTH } from './normalize-url.ts';

/** The request defaults and limits that the API, the CLI and the library share. */
export function readRequestSettings(env: Environment) {
  return {
    language: readSetting(env, 'LINKCARD_LANGUAGE', languageSchema.default('en')),
    maxUrlLength: readSetting(
      env,
      'LINKCARD_MAX_URL_LENGTH',
      integerSchema(32, 16_384).default(DEFAULT_MAX_URL_LENGTH),
    ),
  };
}

/** The fetcher checks an image's header against this limit, and the renderer enforces it in its decoders. */
export function readMaxImagePixels(env: Environment): number {
  return readSetting(env, 'LINKCARD_MAX_PICTURE_PIXELS', integerSchema(1, 1_000_000_000).default(50_000_000));
}

const MAX_LEASE_SECONDS = 1500;

/** A lease that ends before the fetch timeouts would send a slow page's job again forever, so it is rejected. */
export function readLeaseMs(env: Environment): number {
  const { pageMs, imageTimeoutMs } = readFetchTimeouts(env);
  const fetchSeconds = (pageMs + imageTimeoutMs) / 1000;
  const defaultSeconds = Math.min(MAX_LEASE_SECONDS, Math.max(60, 2 * fetchSeconds));
  const leaseMs = readSetting(env, 'LINKCARD_LEASE_SECONDS', secondsSchema(defaultSeconds, MAX_LEASE_SECONDS));
  if (leaseMs > 1000 * fetchSeconds) return leaseMs;
  throw new SettingError(
    'LINKCARD_LEASE_SECONDS',
    `must be above ${fetchSeconds}, the sum of LINKCARD_PAGE_TIMEOUT_SECONDS and LINKCARD_PICTURE_TIMEOUT_SECONDS`,
  );
}

export function readFetchTimeouts(env: Environment) {
  return {
    pageMs: readSetting(env, 'LINKCARD_PAGE_TIMEOUT_SECONDS', secondsSchema(8, 600)),
    imageTimeoutMs: readSetting(env, 'LINKCARD_PICTURE_TIMEOUT_SECONDS', secondsSchema(5, 600)),
  };
}

/** Read by the fetcher and by `linkcard extract`. */
export function readMaxHtmlBytes(env: Environment): number {
  return readSetting(env, 'LINKCARD_MAX_HTML_BYTES', integerSchema(1024, 64 * MIB).default(3 * MIB));
}
