import { LRUCache } from 'lru-cache';
import { MIB } from '#config';
import { type CardOptions, normalizeRenderOptions, normalizeUrl, type TemplateReference } from '#contracts';
import { getUrlKey, getVariants, NO_URL } from '../card-store/card-key.ts';
import type { CardRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import type { WebSettings } from '../settings.ts';

/** One client's request for one card. */
export type CardRequest = ReturnType<typeof parseCardRequest>;

/** Normalizing and hashing a URL would be 6% of the CPU time of a request for a stored card. */
const parsedUrls = new LRUCache<string, Pick<CardRow, 'url' | 'url_key'>>({
  maxSize: 2 * MIB,
  sizeCalculation: ({ url }, key) => 200 + 2 * (url.length + key.length),
});

function parseUrl(client: string, input: string, maxLength: number) {
  const key = `${maxLength} ${client} ${input}`;
  let parsed = parsedUrls.get(key);
  if (!parsed) {
    const url = normalizeUrl(input, maxLength);
    parsedUrls.set(key, (parsed = { url, url_key: getUrlKey(client, url) }));
  }
  return parsed;
}

/** Parses the options once, and returns the parser for each URL that is requested with them. */
export function createRequestParser(
  client: string,
  options: CardOptions,
  settings: WebSettings['request'],
  template?: TemplateReference,
) {
  const { language = settings.language, javascript, refresh } = options;
  const renderOptions = { ...normalizeRenderOptions(options), template };
  const { variant, page_variant } = getVariants(language, javascript, renderOptions);
  const render_options = JSON.stringify(renderOptions);

  return (input: string | undefined) => {
    if (input === undefined && !template) throw new ProblemException('invalid_request', 'url: is required');
    // A card without a URL shares its page row with no other.
    const { url, url_key } =
      input === undefined
        ? { url: NO_URL, url_key: getUrlKey(client, variant) }
        : parseUrl(client, input, settings.maxUrlLength);
    const { layout } = renderOptions;
    return {
      client,
      url_key,
      variant,
      page_variant,
      url,
      input: input ?? url,
      language,
      javascript,
      layout,
      render_options,
      refresh,
    };
  };
}

export function parseCardRequest(
  client: string,
  input: string | undefined,
  options: CardOptions,
  settings: WebSettings['request'],
  template?: TemplateReference,
) {
  return createRequestParser(client, options, settings, template)(input);
}
