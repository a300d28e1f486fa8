import { z } from 'zod';
import { ProblemException } from '../http/problem.exception.ts';
import { type LinkPreview, omitNulls, type ResponseBody, toJsonBody } from './link-preview.ts';
import { buildPlayerHtml, escapeMarkup, getPlayer } from './player.ts';

/** Limits are rounded down to these, which bounds the number of thumbnails that are stored for a page. */
const THUMBNAIL_SIZES = [1200, 640, 480, 320, 200, 128, 64, 16];
const INVALID_XML_CHARACTERS = /[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;

// Some consumers send 0 or an empty value for no limit.
const maxLengthSchema = z.coerce
  .number()
  .min(0)
  .transform((pixels) => Math.floor(pixels) || undefined)
  .optional();

export const oembedQuerySchema = z.object({
  url: z.string(),
  maxwidth: maxLengthSchema.describe('The greatest width of the player and the thumbnail.'),
  maxheight: maxLengthSchema.describe('The greatest height of the player and the thumbnail.'),
  format: z
    .string()
    .toLowerCase()
    .default('json')
    .transform((format) => {
      if (format === 'json' || format === 'xml') return format;
      throw new ProblemException('unsupported_option', 'format: must be json or xml');
    })
    .describe('`json` or `xml`.'),
});
export type OembedQuery = z.infer<typeof oembedQuerySchema>;

export function toThumbnailOptions({ maxwidth = Infinity, maxheight }: OembedQuery) {
  const roundDown = (limit: number) => THUMBNAIL_SIZES.find((size) => size <= limit) ?? THUMBNAIL_SIZES.at(-1)!;
  return { width: roundDown(maxwidth), ...(maxheight && { height: roundDown(maxheight) }) };
}

export function toOembedResponse(preview: LinkPreview, query: OembedQuery): ResponseBody {
  const { maxwidth = Infinity, maxheight = Infinity } = query;
  const { image } = preview;
  const thumbnail = image && image.width <= maxwidth && image.height <= maxheight ? image : null;
  const fields = omitNulls({
    version: '1.0',
    ...getResource(preview, thumbnail, query),
    title: preview.title,
    description: preview.description,
    author_name: preview.author,
    provider_name: preview.siteName,
    provider_url: new URL('/', preview.url).href,
    thumbnail_url: thumbnail?.url,
    thumbnail_width: thumbnail?.width,
    thumbnail_height: thumbnail?.height,
  });
  return query.format === 'xml' ? toXmlBody(fields) : toJsonBody(fields);
}

function getResource(preview: LinkPreview, image: LinkPreview['image'], { maxwidth, maxheight }: OembedQuery) {
  if (preview.type === 'image' && image) {
    return { type: 'photo', url: image.url, width: image.width, height: image.height };
  }
  const player = getPlayer(preview, maxwidth, maxheight);
  if (!player) return { type: 'link', url: preview.url };
  const type = preview.media?.type === 'audio' ? 'rich' : 'video';
  return { type, ...player, url: preview.url, html: buildPlayerHtml(player, preview.title) };
}

function toXmlBody(fields: object): ResponseBody {
  const elements = Object.entries(fields).map(
    ([name, value]) => `<${name}>${escapeMarkup(String(value).replace(INVALID_XML_CHARACTERS, ''))}</${name}>`,
  );
  const body = `<?xml version="1.0" encoding="utf-8" standalone="yes"?>\n<oembed>${elements.join('')}</oembed>\n`;
  return { type: 'text/xml; charset=utf-8', body };
}

/** The specification has 404 for a URL with no response, and 501 for an unknown format. */
export function toOembedError({ code, status, message }: ProblemException) {
  const oembedStatus = code === 'unsupported_option' ? 501 : status === 422 ? 404 : status;
  return { status: oembedStatus, body: { status: oembedStatus, error: message, code } };
}
