import { unescape } from 'node:querystring';
import { createEmptyPreview, createPreviewImage, type Preview } from '#contracts';
import { cleanMimeType } from './fields/media.ts';
import { getMediaTypeByExtension } from './values/media-type.ts';
import { cleanText, MAX_LENGTH } from './values/text.ts';
import { getFaviconUrl } from './values/url.ts';

const KINDS = [
  { pattern: /^image\//, type: 'image', label: 'Image' },
  { pattern: /^video\/|^application\/.*(?:mpegurl|dash\+xml)$/, type: 'video', label: 'Video' },
  { pattern: /^audio\/|^application\/ogg$/, type: 'audio', label: 'Audio' },
  { pattern: /^application\/(?:x-)?pdf$/, type: 'pdf', label: 'PDF document' },
];
const OTHER = { type: 'file', label: 'File' };
/** Types that do not say whether a file is video or audio. Its extension then decides. */
const AMBIGUOUS_TYPE =
  /^$|octet-stream|unknown|binary|download|^text\/plain$|^application\/(?:x-)?(?:mp4|ogg|flac)$|^audio\/(?:x-)?mpegurl$/;
const UNITS = ['bytes', 'kB', 'MB', 'GB', 'TB'];

/** The preview of a non-HTML response, from its headers. `bytes` is the content length. */
export function createFilePreview(
  url: string,
  contentType: string | undefined,
  { bytes, fileName }: { bytes?: number | undefined; fileName?: string | undefined } = {},
): Preview {
  const nameInPath = unescape(URL.parse(url)?.pathname.split('/').findLast(Boolean) ?? '');
  const declaredType = contentType?.split(';')[0]?.trim().toLowerCase() ?? '';
  const impliedType = AMBIGUOUS_TYPE.test(declaredType) ? getMediaTypeByExtension(fileName ?? nameInPath) : undefined;
  const mediaType = impliedType ?? declaredType;
  const { type, label } = KINDS.find(({ pattern }) => pattern.test(mediaType)) ?? OTHER;
  const favicon = getFaviconUrl(url);
  return {
    ...createEmptyPreview(url),
    type,
    title: cleanText(fileName, MAX_LENGTH.title) ?? cleanText(nameInPath, MAX_LENGTH.title) ?? label,
    description: bytes && Number.isSafeInteger(bytes) && bytes > 0 ? `${label}, ${formatSize(bytes)}` : label,
    image: type === 'image' ? createPreviewImage({ url }) : null,
    media:
      type === 'video' || type === 'audio'
        ? { type, url, mimeType: cleanMimeType(mediaType), durationSeconds: null }
        : null,
    icon: favicon ? { url: favicon, storedUrl: null } : null,
  };
}

function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), UNITS.length - 1);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${UNITS[power]}`;
}
