import { hash } from 'node:crypto';
import { getRenderKey, type JavascriptMode, type RenderOptions, type TemplateReference } from '#contracts';
import type { CardRow } from '../database/tables.ts';

export type CardKey = Pick<CardRow, 'url_key' | 'variant'>;
export type PageKey = Pick<CardRow, 'url_key' | 'page_variant'>;

export type StoredOptions = RenderOptions & { template?: TemplateReference };

/** The `url` of a template card that has no page. */
export const NO_URL = '';

export function getUrlKey(client: string, url: string): string {
  return hash('sha256', `${client} ${url}`, 'base64url').slice(0, 24);
}

/** With default options the variants equal those of store format 1. */
export function getVariants(language: string, javascript: JavascriptMode, renderOptions: StoredOptions) {
  const fetchKey = javascript === 'auto' ? language : `${language} javascript=${javascript}`;
  const { template } = renderOptions;
  const templateKey = template ? ` template=${hash('sha256', JSON.stringify(template), 'base64url')}` : '';
  const variant = `${fetchKey} ${getRenderKey(renderOptions)}${templateKey}`;
  // A screenshot always loads the page itself, so it shares nothing with other cards.
  return { variant, page_variant: renderOptions.layout === 'screenshot' ? variant : fetchKey };
}

export function formatCardKey({ url_key, variant }: CardKey): string {
  return `${url_key} ${variant}`;
}

export function formatPageKey({ url_key, page_variant }: PageKey): string {
  return `${url_key} ${page_variant}`;
}

export function getRenderOptions(card: CardRow): StoredOptions {
  return JSON.parse(card.render_options) as StoredOptions;
}
