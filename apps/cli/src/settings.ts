import { z } from 'zod';
import { type Environment, readSetting, urlSchema } from '#config';
import { type Client, createClient } from '#sdk';
import { UsageError } from './errors.ts';

const webUrl = urlSchema('http', 'https');

/** The key is never a flag, because other users of the machine can read a process's arguments. */
export function readApiKey(env: Environment): string | undefined {
  const key = z.string().regex(/^[!-~]+$/, { error: 'must be printable ASCII, with no spaces' });
  return readSetting(env, 'LINKCARD_API_KEY', key.optional());
}

/** `serverFlag` is the value of `--server`, which defaults to LINKCARD_PUBLIC_URL and then to `defaultUrl`. */
export function createCliClient(
  serverFlag: string | undefined,
  key = readApiKey(process.env),
  defaultUrl = 'http://127.0.0.1:8080',
): Client {
  if (serverFlag !== undefined && !webUrl.safeParse(serverFlag).success) {
    throw new UsageError('--server: must start with http:// or https://');
  }
  const url = serverFlag ?? readSetting(process.env, 'LINKCARD_PUBLIC_URL', webUrl.default(defaultUrl));
  if (!url) throw new UsageError("Pass the server's URL with --server, or set LINKCARD_PUBLIC_URL.");
  return createClient({ url, key });
}
