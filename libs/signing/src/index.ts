import { createHmac, timingSafeEqual } from 'node:crypto';

export interface RenderLink {
  /** An API key. The link acts as its client, and stops working when the key is removed. */
  key: string;
  query: Record<string, string | number | boolean | undefined>;
  expiresAt?: Date;
}

/** `data.NAME` parameters carry only strings, so other data is sent as JSON in `data`. */
export function toDataQuery(data: Record<string, unknown> = {}): Record<string, string> {
  const entries = Object.entries(data).filter(([, value]) => value !== undefined);
  const isFlat = entries.every(([name, value]) => typeof value === 'string' && /^[\w-]+$/.test(name));
  return isFlat
    ? Object.fromEntries(entries.map(([name, value]) => [`data.${name}`, value as string]))
    : { data: JSON.stringify(data) };
}

/** The path and query of an unsigned `/v1/render` link. */
export function buildRenderLink(query: RenderLink['query']): string {
  return `/v1/render?${toParameters(query).toString()}`;
}

/** The path and query of a `/v1/render` link that needs no key. */
export function signRenderLink({ key, query, expiresAt }: RenderLink): string {
  const parameters = toParameters(query);
  if (expiresAt) parameters.set('expires', String(Math.floor(expiresAt.getTime() / 1000)));
  parameters.set('signature', computeSignature(key, parameters));
  return `/v1/render?${parameters.toString()}`;
}

export function isSignedBy(key: string, parameters: URLSearchParams): boolean {
  const actual = Buffer.from(parameters.get('signature') ?? '');
  const expected = Buffer.from(computeSignature(key, parameters));
  return actual.length === expected.length && timingSafeEqual(actual, expected);
}

function toParameters(query: RenderLink['query']): URLSearchParams {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) parameters.set(name, String(value));
  return parameters;
}

// Sorted and re-encoded, because mail clients and Markdown tools change a link's encoding.
function computeSignature(key: string, parameters: URLSearchParams): string {
  const signed = new URLSearchParams(parameters);
  signed.delete('signature');
  signed.sort();
  return createHmac('sha256', key).update(`/v1/render?${signed.toString()}`).digest('base64url');
}
