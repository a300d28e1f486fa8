import { MAX_HOST_LENGTH } from '#contracts';
import { hostNameSchema } from '#http-client';
import { ProblemException } from '../http/problem.exception.ts';

/** Normalizes a `host` parameter as LINKCARD_DENY_HOSTS does its entries. */
export function parseHost(text: string): string {
  const host = hostNameSchema.safeParse(text.trim()).data;
  if (host && host.length <= MAX_HOST_LENGTH) return host;
  throw new ProblemException(
    'invalid_request',
    'host: must be a host name such as example.com, without scheme, port or path',
  );
}
