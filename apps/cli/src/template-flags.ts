import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { UsageError } from './errors.ts';
import { isDirectory, isFile, readUnicodeFile, TEMPLATE_EXTENSION } from './files.ts';

export interface TemplateFlags {
  template?: string;
  data?: string;
  assets?: string;
  width?: string;
  height?: string;
}

export function addTemplateFlags(command: Command): Command {
  return command
    .option('--template <name>', 'an HTML file, or blog-post, docs-page, release, product or event')
    .option('--data <json>', "the template's variables, as a JSON object or a file that contains one")
    .option('--assets <dir>', 'the fonts and images that the template refers to as asset:NAME');
}

export function readDataFlag(flag: string | undefined): unknown {
  if (flag === undefined) return undefined;
  if (/\.json$/i.test(flag) && !isFile(flag)) throw new UsageError(`--data: ${flag}: no such file.`);
  const json = isFile(flag) ? readUnicodeFile(flag) : flag;
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new UsageError(`--data: must be a JSON object, or a file that contains one. ${(error as Error).message}`);
  }
}

export function readSizeFlags({ width, height }: Pick<TemplateFlags, 'width' | 'height'>) {
  return { ...(width && { width: Number(width) }), ...(height && { height: Number(height) }) };
}

/** The library's template options for these flags. `--width` and `--height` set the size of a template file. */
export function readTemplateFlags({ template, data, assets, width, height }: TemplateFlags) {
  if (template === undefined) {
    if ((data ?? assets) !== undefined) throw new UsageError('--data and --assets require --template.');
    return {};
  }
  if (!isFile(template) && (/[/\\]/.test(template) || TEMPLATE_EXTENSION.test(template)))
    throw new UsageError(`${template}: no such file.`);
  if (!isFile(template) && (width ?? height)) throw new UsageError('--width and --height require a template file.');
  return {
    template: isFile(template) ? { html: readUnicodeFile(template), ...readSizeFlags({ width, height }) } : template,
    data: readDataFlag(data),
    assets: assets === undefined ? undefined : readAssetDirectory(assets),
  };
}

function readAssetDirectory(directory: string): Record<string, Uint8Array> {
  if (!isDirectory(directory)) throw new UsageError(`--assets: ${directory} is not a directory.`);
  const assets = {};
  for (const name of readdirSync(directory).filter((name) => isFile(join(directory, name)))) {
    let bytes: Buffer | undefined;
    // The directory may be large, so a file is read only if a card uses it.
    Object.defineProperty(assets, name, {
      enumerable: true,
      get: () => (bytes ??= readFileSync(join(directory, name))),
    });
  }
  return assets;
}
