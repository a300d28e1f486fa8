import { z } from 'zod';
import {
  MAX_ASSET_BYTES,
  type TemplateData,
  templateDataSchema,
  type TemplateJob,
  templateSourceSchema,
} from '#contracts';
import { BUILT_IN_TEMPLATES, selectAssetNames } from '#templates';
import { OptionError, parseOptions } from './options.ts';

export interface TemplateOptions {
  /** The name of a built-in template, or HTML and CSS with Liquid tags. */
  template?: string | { html: string; width?: number; height?: number };
  /** The template's `data` variable. */
  data?: TemplateData;
  /** Fonts and images, by the NAME in `asset:NAME`. */
  assets?: Record<string, Uint8Array>;
}

export const TEMPLATE_SHAPE = {
  template: z.custom<TemplateOptions['template']>().optional(),
  data: templateDataSchema.optional(),
  assets: z.custom<TemplateOptions['assets']>((value) => typeof value === 'object', 'must be an object').optional(),
};

/** Returns undefined if `options` has no template. `formatName` is as for `parseOptions`. */
export function toTemplateJob(options: object, formatName = (name: string) => name): TemplateJob | undefined {
  const { template, data = {}, assets = {} } = parseOptions(TEMPLATE_SHAPE, options, formatName);
  if (template === undefined) {
    if (Object.values(options).some(Boolean)) throw new OptionError('data and assets require a template.');
    return undefined;
  }
  const source =
    typeof template === 'string'
      ? BUILT_IN_TEMPLATES.get(template)
      : parseOptions(templateSourceSchema.shape, template, (name) => `${formatName('template')}: ${name}`);
  if (!source) {
    const names = [...BUILT_IN_TEMPLATES.keys()].join(', ');
    throw new OptionError(`${formatName('template')}: must be a template of your own, or one of ${names}`);
  }
  const selected = selectAssetNames(Object.keys(assets), source.html, data).map((name) => {
    const bytes = assets[name];
    if (bytes instanceof Uint8Array) return { name, bytes };
    throw new OptionError(`assets.${name}: must be a Uint8Array`);
  });
  if (selected.reduce((sum, { bytes }) => sum + bytes.length, 0) > MAX_ASSET_BYTES) {
    throw new OptionError(`${formatName('assets')}: one card may use at most ${MAX_ASSET_BYTES} bytes of assets`);
  }
  // As a server would receive it: a Date becomes a string, and a function is dropped.
  const jsonData = JSON.parse(JSON.stringify(data)) as TemplateData;
  return {
    client: 'local',
    name: typeof template === 'string' ? template : source.html,
    source,
    data: jsonData,
    assets: selected,
  };
}
