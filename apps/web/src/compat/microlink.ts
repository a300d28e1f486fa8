import { FILE_EXTENSIONS, type Format } from '#contracts';
import { getContrastRatio } from '#rendering';
import { ProblemException } from '../http/problem.exception.ts';
import { type LinkPreview, type ResponseBody, type ImageCopy, toJsonBody } from './link-preview.ts';
import type { MicrolinkQuery } from './microlink-query.ts';
import { buildPlayerHtml, getPlayer } from './player.ts';

const kilobytes = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, style: 'unit', unit: 'kilobyte' });

export function toMicrolinkResponse(preview: LinkPreview, query: MicrolinkQuery) {
  const { image, icon, screenshot } = preview;
  const player = getPlayer(preview);
  const data = {
    url: preview.url,
    title: preview.title,
    description: preview.description,
    lang: preview.language?.split('-')[0] ?? null,
    author: preview.author,
    publisher: preview.siteName,
    date: preview.publishedAt && toUtcTimestamp(preview.publishedAt),
    image: image && { ...toImage(image), ...(query.palette && image.dominantColor && toPalette(image.dominantColor)) },
    logo: icon && toImage(icon),
    ...(query.screenshot && { screenshot: screenshot && toImage(screenshot) }),
    ...(query.video && { video: toMediaFile(preview, 'video') }),
    ...(query.audio && { audio: toMediaFile(preview, 'audio') }),
    ...(query.iframe && { iframe: player && { html: buildPlayerHtml(player, preview.title), scripts: [] } }),
  };
  if (query.embed !== undefined) return toEmbeddedField(data, query.embed, { image, logo: icon, screenshot });
  const selectedFields = query.filter?.split(',').map((field) => field.trim().split('.')[0]);
  const fields = Object.entries(data).filter(([field]) => selectedFields?.includes(field) ?? true);
  return toJsonBody({ status: 'success', data: Object.fromEntries(fields) });
}

/** A time without an offset is read as UTC. `Date` would read it in the server's time zone. */
function toUtcTimestamp(isoDate: string): string {
  return new Date(isoDate.replace(/T[\d:]+$/, '$&Z')).toJSON();
}

function toImage({ url, format, width, height, bytes }: ImageCopy) {
  const type = FILE_EXTENSIONS[format as Format];
  return { url, type, size: bytes.length, size_pretty: kilobytes.format(bytes.length / 1000), width, height };
}

/** The text color is black or white, whichever has the greater WCAG contrast with `background`. */
function toPalette(background: string) {
  const [black, white] = ['#000000', '#ffffff'];
  const color = getContrastRatio(background, black) > getContrastRatio(background, white) ? black : white;
  return { palette: [background], background_color: background, color, alternative_color: color };
}

function toMediaFile({ media }: LinkPreview, type: 'video' | 'audio') {
  if (media?.type !== type || media.mimeType === 'text/html') return null;
  const subtype = media.mimeType === 'audio/mpeg' ? 'mp3' : media.mimeType?.split('/')[1];
  return { url: media.url, type: subtype ?? null, duration: media.durationSeconds };
}

/** A stored image's URL gives its bytes. Any other field is plain text, so that no page's markup is served from here. */
function toEmbeddedField(
  data: object,
  path: string,
  images: Record<string, ImageCopy | null | undefined>,
): ResponseBody {
  const image = Object.entries(images).find(([name]) => path === `${name}.url`)?.[1];
  if (image) return { type: `image/${image.format}`, body: image.bytes };
  const value = path.split('.').reduce<unknown>(getOwnProperty, data);
  if (value === null || value === undefined) {
    throw new ProblemException('not_found', `embed: the preview has no ${path.slice(0, 100)}`);
  }
  if (typeof value === 'object') return toJsonBody(value);
  return { type: 'text/plain; charset=utf-8', body: `${value as string | number}` };
}

function getOwnProperty(parent: unknown, name: string): unknown {
  return parent && typeof parent === 'object' ? Object.getOwnPropertyDescriptor(parent, name)?.value : undefined;
}

export function toMicrolinkError({ code, message }: ProblemException) {
  return { body: { status: 'fail', code, message, data: { url: message } } };
}
