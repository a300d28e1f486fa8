import type { RawText } from './charset.ts';

/** The attributes that rules read, all undefined. A single object shape keeps property access monomorphic. */
export function createAttributes() {
  const none = undefined as RawText | undefined;
  // prettier-ignore
  return {
    action: none, alt: none, 'aria-hidden': none, charset: none, class: none, content: none, 'data-component': none,
    'data-lazy': none, 'data-lazy-src': none, 'data-lazy-srcset': none, 'data-original': none, 'data-src': none,
    'data-srcset': none, 'data-testid': none, datetime: none,
    height: none, hidden: none, href: none, 'http-equiv': none, id: none, itemprop: none, itemtype: none,
    lang: none, media: none, method: none, name: none, popover: none, poster: none, property: none, pubdate: none, rel: none, role: none, sizes: none, src: none,
    srcset: none, style: none, title: none, type: none, value: none, width: none, 'xml:lang': none,
    /** The whole `content` if it is a `data:` image, which may exceed the limit of other attributes. */
    dataUrl: none,
  };
}

export type Attributes = ReturnType<typeof createAttributes>;

export const NO_ATTRIBUTES: Readonly<Attributes> = createAttributes();
