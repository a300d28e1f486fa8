import type { LinkPreview } from './link-preview.ts';

const DEFAULT_SIZE = { width: 640, height: 360 };
const SANDBOX = 'allow-scripts allow-same-origin allow-popups allow-presentation';
export const PLAYER_PERMISSIONS = ['encrypted-media', 'fullscreen', 'picture-in-picture'];

export interface Player {
  url: string;
  width: number;
  height: number;
}

/** The page's https player, scaled down to fit `maxWidth` and `maxHeight`. */
export function getPlayer({ embed }: LinkPreview, maxWidth = Infinity, maxHeight = Infinity): Player | null {
  const url = embed && URL.parse(embed.url);
  if (!embed || url?.protocol !== 'https:') return null;
  const width = embed.width || DEFAULT_SIZE.width;
  const height = embed.height || (width * DEFAULT_SIZE.height) / DEFAULT_SIZE.width;
  const scale = Math.min(1, maxWidth / width, maxHeight / height);
  const toPixels = (length: number) => Math.max(1, Math.round(length * scale));
  return { url: url.href, width: toPixels(width), height: toPixels(height) };
}

/** Escapes text for HTML and XML. `$` is escaped because NodeBB uses `html` as a `String.replace` pattern. */
export function escapeMarkup(text: string): string {
  return text.replace(/[&<>"'$]/g, (character) => NAMED_ENTITIES[character] ?? `&#${character.charCodeAt(0)};`);
}
const NAMED_ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** The only markup that the compatible endpoints return. */
export function buildPlayerHtml({ url, width, height }: Player, title: string | null): string {
  const attributes = {
    src: url,
    title: title ?? new URL(url).host,
    width,
    height,
    sandbox: SANDBOX,
    allow: PLAYER_PERMISSIONS.join('; '),
    loading: 'lazy',
    style: 'border:0;max-width:100%',
  };
  const pairs = Object.entries(attributes).map(([name, value]) => `${name}="${escapeMarkup(String(value))}"`);
  return `<iframe ${pairs.join(' ')}></iframe>`;
}
