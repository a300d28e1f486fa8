import type { Card } from '#contracts';
import { buildUrl } from '../service/connection.ts';

const MAX_FILE_NAME_LENGTH = 60;
const HTML_ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

const escapeHtml = (text: string) => text.replace(/[&<>"]/g, (character) => HTML_ENTITIES[character]!);
const escapeMarkdownText = (text: string) => text.replace(/[\\[\]<>*_`&!~|]/g, '\\$&');
const escapeMarkdownUrl = (url: string) =>
  url.replace(/[()\\]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);

export const getTitle = (card: Card) => card.preview?.title ?? card.template ?? new URL(card.url!).host;

/** The id makes the name distinct for each URL and each set of options. */
export function getFileName({ id, url, template, image }: Card): string {
  const { hostname = '', pathname = '' } = URL.parse(url ?? '') ?? {};
  const words = `${template ?? ''} ${hostname} ${pathname.replace(/%../g, ' ')}`.match(/[a-z\d]+/gi) ?? [];
  return `${words.join('-').slice(0, MAX_FILE_NAME_LENGTH)}-${id.slice(-8)}.${image!.url.split('.').at(-1)}`;
}

export function toHtml(card: Card): string {
  const { url, image } = card;
  const title = escapeHtml(getTitle(card));
  const content = image
    ? `<img src="${escapeHtml(buildUrl(image.url))}" alt="${title}" width="${image.width}" height="${image.height}" loading="lazy">`
    : title;
  return url ? `<a href="${escapeHtml(url)}">${content}</a>` : content;
}

export function toMarkdown(card: Card): string {
  const title = escapeMarkdownText(getTitle(card));
  const content = card.image ? `![${title}](${escapeMarkdownUrl(buildUrl(card.image.url))})` : title;
  return card.url ? `[${content}](${escapeMarkdownUrl(card.url)})` : content;
}
