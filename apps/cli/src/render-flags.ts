import { type Command, Option } from 'commander';
import { z } from 'zod';
import { type RenderOptions, renderOptionsSchema } from '#contracts';
import { LOOK_SHAPE, parseOptions } from '#sdk';
import { UsageError } from './errors.ts';

export type RenderFlags = Partial<Record<keyof typeof LOOK_SHAPE, string>>;

export const toFlagName = (optionName: string) => `--${optionName.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

/** Builds its help text on demand, because converting a schema to JSON Schema would slow every start. */
class SchemaOption extends Option {
  constructor(name: string, schema: z.ZodType) {
    super(`${toFlagName(name)} <value>`);
    Object.defineProperty(this, 'description', { get: () => describeSchema(schema) });
  }
}

function describeSchema(schema: z.ZodType): string {
  const { description, enum: values, default: defaultValue } = z.toJSONSchema(schema, { unrepresentable: 'any' });
  const choices = values?.map((value) => (value === defaultValue ? `${value} (default)` : value)).join(', ');
  return [description?.replaceAll('`', ''), choices && `Values: ${choices}.`].filter(Boolean).join(' ');
}

/** Adds one flag for each option in `shape`. */
export function addSchemaFlags(command: Command, shape: Record<string, z.ZodType> = LOOK_SHAPE): Command {
  for (const [name, schema] of Object.entries(shape)) command.addOption(new SchemaOption(name, schema));
  return command;
}

/** The values of the flags that set a card option. */
function pickFlags(flags: object): Record<string, string> {
  return Object.fromEntries(Object.entries(flags).filter(([name]) => name in LOOK_SHAPE));
}

/** The flags that a template replaces. Its size is its own, so `--width` and `--height` go to `readTemplateFlags`. */
const LAYOUT_FLAGS = ['layout', 'theme', 'fit', 'accentColor'];

export function readRenderFlags(flags: RenderFlags & { template?: string }, formatName = toFlagName) {
  const values = pickFlags(flags);
  if (values.format) values.format = values.format.replace(/^jpg$/i, 'jpeg');
  if (flags.template !== undefined) {
    const layoutFlag = LAYOUT_FLAGS.find((name) => name in values);
    if (layoutFlag) throw new UsageError(`${formatName(layoutFlag)} has no effect on a template.`);
    delete values.width;
    delete values.height;
  }
  const options = parseOptions(LOOK_SHAPE, values, formatName);
  const sizeFlag = ['width', 'height', 'fit'].find((name) => name in values);
  if (sizeFlag && ['large', 'compact', 'none'].includes(options.layout)) {
    throw new UsageError(
      `${formatName(sizeFlag)} has no effect on the ${options.layout} layout. Add --layout picture.`,
    );
  }
  return options;
}

/** Parses each `NAME:option=value,option=value`. Options that it omits have their defaults. */
export function readRenditionFlags(flags: string[]): Map<string, RenderOptions> {
  const renditions = new Map<string, RenderOptions>();
  for (const flag of flags) {
    const [, name, list] = /^([a-z][\w-]*):([\w-]+=[^,]+(?:, *[\w-]+=[^,]+)*)$/i.exec(flag) ?? [];
    if (!name) throw new UsageError('--rendition: must have the form NAME:layout=compact,theme=dark');
    if (renditions.has(name)) throw new UsageError(`--rendition: the name ${name} is used twice`);
    const entries = list!.split(/, */).map((pair) => pair.split('=') as [string, string]);
    const toCamelCase = (key: string) => key.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
    const values = Object.fromEntries(entries.map(([key, value]) => [toCamelCase(key), value]));
    const formatName = (option: string) => `--rendition ${name}:${option}`;
    const unknownName = Object.keys(values).find((key) => !(key in renderOptionsSchema.shape));
    if (unknownName)
      throw new UsageError(
        `${formatName(unknownName)}: must be one of ${renderOptionsSchema.keyof().options.join(', ')}`,
      );
    renditions.set(name, renderOptionsSchema.parse(readRenderFlags(values, formatName)));
  }
  return renditions;
}
