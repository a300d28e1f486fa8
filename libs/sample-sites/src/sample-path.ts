export const SITE_KINDS = ['fast', 'slow', 'dead', 'drip', 'korean', 'cjk', 'no-picture'] as const;
export type SiteKind = (typeof SITE_KINDS)[number];

export const PHOTO_TYPES = ['jpeg', 'png', 'avif'] as const;
export type PhotoType = (typeof PHOTO_TYPES)[number];

export const MAX_ID = 2 ** 24 - 1;
const MAX_DELAY_MS = 120_000;
const SLOW_MS = 3000;

export interface PageOptions {
  /** Up to `MAX_ID`. It appears in the title and as a barcode in the photo. */
  id?: number;
  /** Milliseconds before the page responds: 3,000 on `slow`, else 0. */
  delay?: number;
  /** Milliseconds before the photo responds. */
  photoDelay?: number;
  /** Milliseconds for which the page sends whitespace every 100 ms before its content. */
  trickle?: number;
  /** A photo of 2400×1600 instead of 1200×630. */
  large?: boolean;
  type?: PhotoType;
  /** The page's size in KiB: 24 to 4,096, default 128. */
  kib?: number;
  /** The page comes from the `getCustomPage` option of the sites. */
  custom?: boolean;
  /** Over HTTPS, the photo is on a host that all sites share. */
  cdn?: boolean;
}

/** `/<kind>/<id>?delay=…`. Any other last segment, and any other parameter, only makes the URL distinct. */
export function buildSamplePath(kind: SiteKind | 'photo', { id, ...options }: PageOptions = {}): string {
  const query = Object.entries(options).flatMap(([name, value]) =>
    value === undefined || value === false ? [] : `${name}=${value}`,
  );
  return `/${kind}${id === undefined ? '' : `/${id}`}${query.length > 0 ? `?${query.join('&')}` : ''}`;
}

export type SampleRequest = ReturnType<typeof parseSamplePath>;

export function parseSamplePath(path: string) {
  const [, kind = '', last = '', search] = /^\/([^/?]*)\/?([^?]*)(.*)/.exec(path) ?? [];
  const query = new URLSearchParams(search);
  const readInteger = (name: string, fallback: number, max: number) =>
    Math.min(max, Math.max(0, Math.round(Number(query.get(name) ?? fallback)) || 0));
  return {
    kind,
    last,
    id: /^\d+$/.test(last) && Number(last) <= MAX_ID ? Number(last) : undefined,
    delay: readInteger('delay', kind === 'slow' ? SLOW_MS : 0, MAX_DELAY_MS),
    photoDelay: readInteger('photoDelay', 0, MAX_DELAY_MS),
    trickle: readInteger('trickle', 0, MAX_DELAY_MS),
    large: query.get('large') === 'true',
    custom: query.get('custom') === 'true',
    cdn: query.get('cdn') === 'true',
    type: PHOTO_TYPES.find((type) => type === query.get('type')) ?? 'jpeg',
    kib: readInteger('kib', 128, 4096),
  };
}
