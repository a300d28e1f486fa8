import type { Candidates, Kind } from './candidates.ts';
import type { Attributes } from './attributes.ts';
import { ElementFlag } from './element-flags.ts';

const USEFUL_LINK = /icon|image_src|oembed|canonical|rss\+xml|atom\+xml|opensearch/i;
const DATE_PROPERTY = /\b(?:dc|dcterms|schema):(?:date|created|issued|datePublished|dateCreated)\b/;
const USEFUL_PROPERTY =
  /^(?:headline|name|description|datePublished|dateCreated|uploadDate|duration|image|thumbnailUrl)$/i;
const IMAGE_URL_NAME = /^(?:og|twitter):image(?::(?:url|secure_url|src))?$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;
const ICON_HEIGHT = /^[1-4]?\d(?:px)?$/;
const RETURN_NAME = /return|redir|continue|next|dest|target|origin|back|url$|uri$/i;
const BUTTON_LINK = /\b(?:btn|button|accept|agree|reject|decline)/i;
const CHOICE_URL = /[/?&=](?:accept|agree|reject|decline)(?:$|[/?&=])/i;
/** Markers that bot-protection services put on challenge pages only. */
const CHALLENGE =
  /challenge-platform\/.{0,8}orchestrate|__cf_chl_|captcha-delivery\.com|px-captcha|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI|xinfo)|awswaf\.com.{0,200}(?:challenge|captcha)\.js|validateCaptcha|^(?:challenge-(?:form|running|error-text)|cf-browser-verification|sec-if-cpt-container|anubis_challenge)$/;

/** Records a `<meta>` under both `name` and `property`, which sites use interchangeably. */
export function collectMeta(candidates: Candidates, attributes: Attributes): void {
  const content = attributes.content ?? attributes.value;
  if (!content || /^[ \t\r\n]*$/.test(content)) return;
  const names = `${attributes.property ?? ''} ${attributes.name ?? attributes['http-equiv'] ?? ''}`;
  for (const name of new Set(names.slice(0, 200).toLowerCase().match(/\S+/g))) {
    const isImageUrl = IMAGE_URL_NAME.test(name) && /^\s*data:/i.test(content);
    // A `data:` image over the length limit has no `dataUrl`, and its truncated `content` is useless.
    candidates.addMeta(name.replace(/^(?:dc|dcterms)[.:]/, 'dc.'), isImageUrl ? (attributes.dataUrl ?? '') : content);
  }
}

/** The candidate kind that `tag` implies. */
export function classifyByTag(tag: string, attributes: Attributes, flags: number): Kind | undefined {
  switch (tag) {
    case 'title':
      return 'title';
    case 'script':
      return /ld\+json/i.test(attributes.type ?? '') ? 'jsonLd' : undefined;
    case 'link':
      return USEFUL_LINK.test(`${attributes.rel} ${attributes.type}`) ? 'link' : undefined;
    case 'base':
      return attributes.href ? 'base' : undefined;
    case 'meta':
      if (attributes.name?.toLowerCase() === 'theme-color') return 'themeColor';
      return attributes['http-equiv']?.toLowerCase() === 'refresh' ? 'refresh' : undefined;
    case 'frame':
    case 'iframe':
      return flags & (ElementFlag.noscript | ElementFlag.hidden) ? undefined : 'frame';
    case 'input':
      return classifyInput(attributes, flags);
    case 'button':
      return 'button';
    case 'form':
      return 'form';
    case 'img':
      // Tracking pixels are positioned off screen, and icons have a small height.
      return flags & (ElementFlag.aside | ElementFlag.hidden | ElementFlag.inByline) ||
        /-\d{4}px/.test(attributes.style ?? '') ||
        ICON_HEIGHT.test(attributes.height ?? '')
        ? undefined
        : 'image';
    case 'video':
      return attributes.poster && !(flags & ElementFlag.aside) ? 'image' : undefined;
    case 'h1':
      return 'heading';
    default:
      if (flags & ElementFlag.aside) return undefined;
      if (flags & ElementFlag.headline) return 'heading';
      return flags & ElementFlag.subheading ? 'subheading' : undefined;
  }
}

function classifyInput({ type = 'text', name = '', value = '' }: Attributes, flags: number): Kind | undefined {
  if (/^password$/i.test(type)) return 'password';
  if (/^(?:submit|button)$/i.test(type)) return 'button';
  if (/^hidden$/i.test(type))
    return RETURN_NAME.test(name) && /^(?:\/|https?:)/.test(value) ? 'returnInput' : undefined;
  return /^(?:checkbox|radio)$/i.test(type) || flags & ElementFlag.aside ? undefined : 'textInput';
}

export function isButtonLink({ role, class: classes, id, href }: Attributes): boolean {
  return (
    role === 'button' || BUTTON_LINK.test(classes ?? '') || BUTTON_LINK.test(id ?? '') || CHOICE_URL.test(href ?? '')
  );
}

/** The candidate kind that the element's classes and properties imply. */
export function classifyByRole(attributes: Attributes, flags: number): Kind | undefined {
  const { itemprop, property, href } = attributes;
  if (itemprop && flags & ElementFlag.inByline && itemprop === 'name') return 'byline';
  if (flags & ElementFlag.releasedItem && itemprop?.startsWith('date')) return undefined;
  if (itemprop && !(flags & ElementFlag.otherItem) && itemprop.split(' ').some((name) => USEFUL_PROPERTY.test(name))) {
    return 'microdata';
  }
  if (flags & (ElementFlag.foreign | ElementFlag.silent)) return undefined;
  if (flags & ElementFlag.inByline && !(flags & ElementFlag.byline) && hasTimestamp(attributes)) return 'date';
  if (
    flags & ElementFlag.byline ||
    (flags & ElementFlag.inByline && (href !== undefined || flags & ElementFlag.authorName))
  )
    return 'byline';
  return flags & (ElementFlag.date | ElementFlag.postInfo) || (property && DATE_PROPERTY.test(property))
    ? 'date'
    : undefined;
}

/** A relative date such as "2 hours ago" often has its exact value in an attribute. */
function hasTimestamp({ datetime, title }: Attributes): boolean {
  return TIMESTAMP.test(datetime ?? title ?? '');
}

export function isChallengeMarker(tag: string, { id, src, action }: Attributes): boolean {
  const source = tag === 'script' || tag === 'iframe' ? src : action;
  return (id !== undefined && CHALLENGE.test(id)) || (source !== undefined && CHALLENGE.test(source));
}
