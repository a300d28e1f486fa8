import { z } from 'zod';
import type { ProblemException } from '../http/problem.exception.ts';
import { type LinkPreview, omitNulls, type ImageCopy } from './link-preview.ts';
import { buildPlayerHtml, getPlayer } from './player.ts';

/** Outline times out after 10 s. */
export const IFRAMELY_TIMEOUT_MS = 8500;

export const iframelyQuerySchema = z.object({ url: z.string() });
export type IframelyQuery = z.infer<typeof iframelyQuerySchema>;

const toLinks = (image: ImageCopy | null, rel: string) =>
  image && [
    {
      href: image.url,
      type: `image/${image.format}`,
      rel: [rel],
      content_length: image.bytes.length,
      media: { width: image.width, height: image.height },
    },
  ];

export function toIframelyResponse(preview: LinkPreview, { url }: IframelyQuery) {
  const player = getPlayer(preview);
  const html = player && buildPlayerHtml(player, preview.title);
  return omitNulls({
    // NodeBB finds the link to replace by this value, so it is the URL as it was sent.
    url: /^https?:\/\/[^\s"<>]+$/i.test(url) ? url : preview.url,
    meta: omitNulls({
      title: preview.title,
      description: preview.description,
      site: preview.siteName,
      author: preview.author,
      date: preview.publishedAt,
      duration: preview.media?.durationSeconds,
      canonical: preview.canonicalUrl ?? preview.url,
      'theme-color': preview.themeColor,
    }),
    links: omitNulls({
      thumbnail: toLinks(preview.image, 'thumbnail'),
      icon: toLinks(preview.icon, 'icon'),
      player: player && [
        {
          href: player.url,
          type: 'text/html',
          rel: ['player'],
          media: { width: player.width, height: player.height },
          html,
        },
      ],
    }),
    rel: [player ? 'player' : 'summary'],
    html,
  });
}

const STATUS_BY_CODE: Record<string, number> = {
  timeout: 408,
  not_ready: 408,
  blocked: 403,
  disallowed_by_robots: 403,
  forbidden_address: 403,
  forbidden_host: 403,
};

export function toIframelyError({ code, status, message }: ProblemException) {
  const iframelyStatus = STATUS_BY_CODE[code] ?? (status === 422 ? 417 : status);
  return { status: iframelyStatus, body: { status: iframelyStatus, error: message, code } };
}
