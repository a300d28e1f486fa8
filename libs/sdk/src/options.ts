import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { type CardOptions, cardOptionsSchema, InvalidUrlError, renderOptionsSchema } from '#contracts';

/** The options of a card, without the template and those that only a server uses. */
export type LookOptions = Partial<Omit<CardOptions, 'refresh' | 'reference' | 'template' | 'data'>>;
/** The options that affect the page's data. */
export type PreviewOptions = Omit<LookOptions, keyof z.infer<typeof renderOptionsSchema>>;

/** An option is unknown or has an invalid value. */
export class OptionError extends Error {
  override readonly name = 'OptionError';
}

function omitKeys<Shape extends object, Key extends string>(shape: Shape, keys: Key[]) {
  const entries = Object.entries(shape).filter(([name]) => !keys.includes(name as Key));
  return Object.fromEntries(entries) as Omit<Shape, Key>;
}

export const LOOK_SHAPE = omitKeys(cardOptionsSchema.shape, ['refresh', 'reference', 'template', 'data']);
export const PREVIEW_SHAPE = omitKeys(LOOK_SHAPE, renderOptionsSchema.keyof().options);

const schemasByShape = new WeakMap<z.ZodRawShape, z.ZodType>();

/** Validates `options` and applies their defaults. `formatName` spells an option's name in the error message. */
export function parseOptions<Shape extends z.ZodRawShape>(
  shape: Shape,
  options: unknown,
  formatName = (name: string) => name,
): z.infer<z.ZodObject<Shape>> {
  if (!schemasByShape.has(shape)) schemasByShape.set(shape, z.strictObject(shape));
  const { data, error } = schemasByShape.get(shape)!.safeParse(options);
  if (!error) return data as z.infer<z.ZodObject<Shape>>;

  // A mistyped name often causes a second issue, for the missing option.
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0]!;
  if (issue.code === 'unrecognized_keys') {
    const [name, names] = [issue.keys[0]!, Object.keys(shape)];
    const hint = `The nearest name is ${formatName(closest(name, names))}`;
    throw new OptionError(`${formatName(name)}: is not an option. ${hint}; the options are ${names.join(', ')}.`);
  }
  const reason = issue.code === 'invalid_value' ? `must be one of ${issue.values.join(', ')}` : issue.message;
  throw new OptionError(`${formatName(issue.path.join('.') || 'options')}: ${reason}`);
}

/** Splits validated options into those of the page request and those of the renderer. */
export function splitOptions(options: z.infer<z.ZodObject<typeof LOOK_SHAPE>>, defaultLanguage: string) {
  const { language = defaultLanguage, ...pageOptions } = omitKeys(options, renderOptionsSchema.keyof().options);
  return { pageOptions: { ...pageOptions, language }, renderOptions: renderOptionsSchema.parse(options) };
}

/** For JavaScript callers, whose arguments no compiler has checked. */
export function toUrlString(url: unknown): string {
  if (typeof url === 'string' || url instanceof URL) return url.toString();
  throw new InvalidUrlError(`The URL must be a string, but its type is ${typeof url}.`);
}
