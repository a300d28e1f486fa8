import { writeFile } from 'node:fs/promises';
import { dirname, extname } from 'node:path';
import {
  CardError,
  type Format,
  normalizeUrl,
  readRequestSettings,
  type RenderOptions,
  toRequestUrl,
} from '#contracts';
import { createLocalPipeline, type MadeCard, type TemplateCard } from '#pipeline';
import { splitOptions, toTemplateJob } from '#sdk';
import { toManifestOptions } from '../batch/manifest-entry.ts';
import { CommandError, UsageError } from '../errors.ts';
import { getCardFileName, isDirectory, isFile } from '../files.ts';
import { readRenderFlags, type RenderFlags, toFlagName } from '../render-flags.ts';
import { readTemplateFlags, type TemplateFlags } from '../template-flags.ts';
import { print, printJson, warn } from '../terminal.ts';

export interface CardFlags extends RenderFlags, TemplateFlags {
  output?: string;
  json?: boolean;
}

const FORMATS_BY_EXTENSION: Record<string, Format> = {
  '.jpg': 'jpeg',
  '.jpeg': 'jpeg',
  '.png': 'png',
  '.webp': 'webp',
};
/** A bare name with one of these extensions is a file that was meant for another command. */
const INPUT_FILE = /^[^/:]+\.(html?|txt|csv|tsv|xml|jsonl?)$/i;

/** `input` is undefined only with `--template`. */
export async function run(input: string | undefined, flags: CardFlags): Promise<void> {
  if (input && (INPUT_FILE.test(input) || isFile(input))) {
    throw new UsageError(`"${input}" names a file. Use linkcard extract or linkcard batch, or start with https://.`);
  }
  const settings = readRequestSettings(process.env);
  const url = input === undefined ? null : normalizeUrl(input, settings.maxUrlLength);
  const template = toTemplateJob(readTemplateFlags(flags), toFlagName);
  const { pageOptions, renderOptions: requested } = splitOptions(readRenderFlags(flags), settings.language);
  const renderOptions = resolveRenderOptions(requested, flags);
  const file = flags.output ?? getCardFileName(url, toManifestOptions(renderOptions, pageOptions, { template }));

  const pipeline = await createLocalPipeline(process.env, 0);
  const page = { ...pageOptions, requestUrl: input && toRequestUrl(input) };
  try {
    const card = template
      ? await pipeline.createTemplateCard({ ...page, url }, template, renderOptions.format)
      : (await pipeline.createCards({ ...page, url: url! }, [renderOptions]))[0]!;
    await writeOutput(card, file, renderOptions, flags);
  } catch (error) {
    if (flags.json && error instanceof CardError) {
      printJson({ url, status: 'failed', preview: null, image: null, error, timings: {} });
    }
    throw error;
  } finally {
    await pipeline.close();
  }
}

/** Reconciles the render options with `--output` and `--json`, before anything is fetched. */
function resolveRenderOptions(renderOptions: RenderOptions, flags: CardFlags): RenderOptions {
  const { output, json, format, template } = flags;
  if (output === undefined) return json && !template ? { ...renderOptions, layout: 'none' } : renderOptions;
  if (renderOptions.layout === 'none') throw new UsageError('--layout none renders no image, so it takes no -o.');
  if (output === '-') {
    if (json) throw new UsageError('--json and -o - would both write to standard output.');
    if (process.stdout.isTTY) throw new UsageError('-o - writes an image. Redirect it to a file or a pipe.');
    return renderOptions;
  }
  if (!isDirectory(dirname(output))) throw new UsageError(`-o: the directory ${dirname(output)} does not exist.`);
  if (isDirectory(output)) throw new UsageError(`-o: ${output} is a directory.`);

  const extension = extname(output).toLowerCase();
  const impliedFormat = FORMATS_BY_EXTENSION[extension];
  if (!impliedFormat && !format && extension) {
    throw new UsageError('-o: must end in .jpg, .png or .webp, unless --format is given');
  }
  if (impliedFormat && format && impliedFormat !== renderOptions.format) {
    throw new UsageError(`--format ${format} does not fit the extension of ${output}.`);
  }
  return { ...renderOptions, format: impliedFormat ?? renderOptions.format };
}

async function writeOutput(card: MadeCard | TemplateCard, file: string, { layout }: RenderOptions, flags: CardFlags) {
  const { url, preview, image, ...details } = card;
  if (image && file === '-') process.stdout.write(image.bytes);
  else if (image) await writeFile(file, image.bytes);

  if (flags.json || layout === 'none') {
    const savedImage = image && { file, width: image.width, height: image.height };
    printJson({ url, status: 'ready', preview, image: savedImage, error: null, ...details });
  } else if (image && file !== '-') print(file);

  if (!image && layout === 'picture') throw new CommandError('The page has no usable image, so nothing was written.');
  if ('warnings' in card) for (const warning of card.warnings) warn(`linkcard: ${warning}`);
  if (card.browserError) warn(`linkcard: ${card.browserError.code}: ${card.browserError.message}`);
  if (card.pictureFailed) warn(`linkcard: ${card.imageError?.message ?? "The page's image could not be loaded."}`);
}
