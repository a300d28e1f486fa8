import type { Preview } from '#contracts';
import { isNode, type JsonLdNode } from '../json-ld.ts';
import type { Page } from '../page.ts';
import type { Match } from '../rule.ts';
import { getMediaTypeByExtension } from '../values/media-type.ts';

type Media = NonNullable<Preview['media']>;
type MediaCandidate = { type: Media['type']; url: unknown; mimeType: unknown; source: string };

const PLAYER_TYPE = 'text/html';
const ISO_DURATION = /^P(?:0Y)?(?:0M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?$/i;

/** The page's video or audio. A media file is preferred to a player. */
export function extractMedia(page: Page): Match<Media> | null {
  const usable = getCandidates(page).flatMap((candidate) => {
    const url = page.resolve(candidate.url);
    if (!url) return [];
    const mimeType = cleanMimeType(candidate.mimeType) ?? getMediaTypeByExtension(new URL(url).pathname) ?? null;
    const type = mimeType?.startsWith('audio/') ? 'audio' : candidate.type;
    return /flash|^image\//.test(mimeType ?? '') ? [] : [{ type, url, mimeType, source: candidate.source }];
  });
  const media = usable.find(({ mimeType }) => mimeType && mimeType !== PLAYER_TYPE) ?? usable[0];
  if (!media) return null;
  const { source, ...file } = media;
  return { value: { ...file, durationSeconds: findDuration(page) }, source };
}

function getCandidates(page: Page): MediaCandidate[] {
  const { type, node } = findSubjectMedia(page);
  return [
    ...getOpenGraphMedia(page, 'video'),
    ...getOpenGraphMedia(page, 'audio'),
    {
      type,
      url: page.meta('twitter:player:stream')[0],
      mimeType: page.meta('twitter:player:stream:content_type')[0],
      source: 'twitter:player:stream',
    },
    { type, url: node?.contentUrl, mimeType: node?.encodingFormat, source: 'JSON-LD contentUrl' },
    { type, url: node?.embedUrl, mimeType: PLAYER_TYPE, source: 'JSON-LD embedUrl' },
  ];
}

/** The JSON-LD video, audio or episode that is the page's subject. A video that illustrates an article is not. */
function findSubjectMedia({ jsonLd }: Page): { type: Media['type']; node: JsonLdNode | undefined } {
  const subject = jsonLd.findContentSubject();
  if (!subject) return { type: 'video', node: undefined };
  const hasType = (pattern: RegExp) => jsonLd.findByType(pattern).includes(subject);
  const type = hasType(/^(?:AudioObject|(?:Podcast|Radio)Episode)$/) ? 'audio' : 'video';
  if (hasType(/^(?:Video|Audio)Object$/)) return { type, node: subject };
  const files = hasType(/Episode$/) ? ['associatedMedia', type].flatMap((name) => jsonLd.getValues(subject, name)) : [];
  return { type, node: files.find(isNode) };
}

function getOpenGraphMedia(page: Page, type: Media['type']): MediaCandidate[] {
  return page.groupMeta(type).map((group) => ({
    type,
    url: page.resolve(group.secure_url) ?? group.url,
    mimeType: group.type,
    source: `og:${type}`,
  }));
}

export function cleanMimeType(value: unknown): string | null {
  return typeof value === 'string'
    ? (/^\s*([a-z]{1,20}\/[\w.+-]{1,80})/i.exec(value)?.[1]?.toLowerCase() ?? null)
    : null;
}

function findDuration(page: Page): number | null {
  const candidates = [
    ...(['video', 'audio'] as const).flatMap((name) => page.groupMeta(name).map(({ duration }) => duration)),
    ...page.meta('video:duration', 'music:duration', 'og:duration', 'duration'),
    ...page.jsonLd
      .findByType(/^(?:Video|Audio)Object$|Episode$/)
      .slice(0, 1)
      .map(({ duration, timeRequired }) => duration ?? timeRequired),
    findSubjectMedia(page).node?.duration,
    ...page.microdata('duration'),
  ];
  return candidates.map(parseDuration).find((seconds) => seconds !== null) ?? null;
}

/** Parses seconds, `h:mm:ss` or an ISO 8601 duration, to whole seconds. */
export function parseDuration(value: unknown): number | null {
  const text = typeof value === 'string' || typeof value === 'number' ? `${value}`.trim() : '';
  if (text.length > 24) return null;
  const [match, days = 0, hours = 0, minutes = 0, seconds = 0] = ISO_DURATION.exec(text) ?? [];
  const parts = match ? [Number(days) * 24 + Number(hours), minutes, seconds] : text.split(':');
  const total = Math.round(parts.reduce<number>((sum, part) => sum * 60 + Number(part), 0));
  return total > 0 && Number.isSafeInteger(total) ? total : null;
}
