import type { CardOptions, TemplateReference } from '#contracts';
import type { BatchItemRow } from '../database/tables.ts';
import type { WebSettings } from '../settings.ts';
import { type CardRequest, createRequestParser } from './card-request.ts';

/** How an item differs from its batch's template. `data` has only the item's own fields. */
export type ItemTemplate = Pick<TemplateReference, 'version' | 'data'>;

export type ItemParser = (item: Pick<BatchItemRow, 'url' | 'template'>) => CardRequest;

export function createItemParser(
  client: string,
  options: CardOptions,
  settings: WebSettings['request'],
  template: TemplateReference | undefined,
): ItemParser {
  const parseWithBatchData = createRequestParser(client, options, settings, template);
  return (item) => {
    const url = (JSON.parse(item.url) as string | null) ?? undefined;
    if (item.template === null) return parseWithBatchData(url);
    const { version, data } = JSON.parse(item.template) as ItemTemplate;
    const reference = { ...template!, version, data: { ...template!.data, ...data } };
    return createRequestParser(client, options, settings, reference)(url);
  };
}
