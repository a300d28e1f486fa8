import { z } from 'zod';
import { checkSettingNames } from '#config';
import { normalizeUrl, toRequestUrl, type Preview, readRequestSettings } from '#contracts';
import { createLocalPipeline, type LocalPipeline, type MadeCard, type TemplateCard } from '#pipeline';
import {
  LOOK_SHAPE,
  type LookOptions,
  OptionError,
  parseOptions,
  PREVIEW_SHAPE,
  type PreviewOptions,
  splitOptions,
  toUrlString,
} from './options.ts';
import { TEMPLATE_SHAPE, type TemplateOptions, toTemplateJob } from './template-options.ts';

export type RenderTemplateOptions = TemplateOptions &
  PreviewOptions &
  Pick<LookOptions, 'format'> & {
    /** The page whose data becomes the template's `preview` variable. */
    url?: string;
  };

const RENDER_SHAPE = { ...PREVIEW_SHAPE, ...TEMPLATE_SHAPE, format: LOOK_SHAPE.format, url: z.unknown().optional() };

export interface Linkcard {
  /** The page's data. Downloads no image. Rejects with a `CardError` if the link is dead. */
  preview(url: string, options?: PreviewOptions): Promise<Preview>;
  /** The page's data and its card image. Rejects with a `CardError` if the link is dead. */
  card(url: string, options?: LookOptions & TemplateOptions): Promise<MadeCard>;
  /** Renders a template. Rejects with a `CardError` if the template is invalid or the link is dead. */
  render(options: RenderTemplateOptions): Promise<TemplateCard>;
  /** Closes sockets and child processes. A program that is about to exit need not call it. */
  close(): Promise<void>;
}

/** Creates cards in this process. `settings` have the names of the environment variables, and override them. */
export function createLinkcard(settings: Record<`LINKCARD_${string}`, string | undefined> = {}): Linkcard {
  // A caller may spread process.env into `settings`.
  const overrides = Object.entries(settings).filter(([name, value]) => value !== process.env[name]);
  const stringOverrides = Object.fromEntries(overrides.map(([name, value]) => [name, value?.toString()]));
  const env = { ...process.env, ...stringOverrides };
  checkSettingNames(stringOverrides, { strict: true });
  checkSettingNames(env);
  const { language, maxUrlLength } = readRequestSettings(env);
  let pipeline: Promise<LocalPipeline> | undefined;

  const getPipeline = () => (pipeline ??= createLocalPipeline(env, 0));
  const parseUrl = (input: unknown) => {
    const text = toUrlString(input);
    return { url: normalizeUrl(text, maxUrlLength), requestUrl: toRequestUrl(text) };
  };

  async function render(options: RenderTemplateOptions) {
    const { url, template, data, assets, format, ...pageOptions } = parseOptions(RENDER_SHAPE, options);
    const job = toTemplateJob({ template, data, assets });
    if (!job) throw new OptionError('template: is required');
    const page = {
      ...pageOptions,
      language: pageOptions.language ?? language,
      ...(url === undefined ? { url: null } : parseUrl(url)),
    };
    return (await getPipeline()).createTemplateCard(page, job, format);
  }

  async function card(url: string, options: LookOptions & TemplateOptions = {}): Promise<MadeCard> {
    if (options.template ?? options.data) return (await render({ ...options, url: toUrlString(url) })) as MadeCard;
    const { pageOptions, renderOptions } = splitOptions(parseOptions(LOOK_SHAPE, options), language);
    const page = { ...pageOptions, ...parseUrl(url) };
    const cards = await (await getPipeline()).createCards(page, [renderOptions]);
    return cards[0]!;
  }

  return {
    card,
    render,
    async preview(url, options = {}) {
      return (await card(url, { ...parseOptions(PREVIEW_SHAPE, options), layout: 'none' })).preview;
    },
    async close() {
      const closing = pipeline;
      pipeline = undefined;
      await (await closing?.catch(() => undefined))?.close();
    },
  };
}

let defaultInstance: Linkcard | undefined;

/** `Linkcard.preview`, with the environment's settings. */
export async function preview(url: string, options?: PreviewOptions): Promise<Preview> {
  return (defaultInstance ??= createLinkcard()).preview(url, options);
}

/** `Linkcard.card`, with the environment's settings. */
export async function card(url: string, options?: LookOptions & TemplateOptions): Promise<MadeCard> {
  return (defaultInstance ??= createLinkcard()).card(url, options);
}

/** `Linkcard.render`, with the environment's settings. */
export async function render(options: RenderTemplateOptions): Promise<TemplateCard> {
  return (defaultInstance ??= createLinkcard()).render(options);
}
