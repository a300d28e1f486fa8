import { z } from 'zod';

export const MIB = 2 ** 20;

export function integerSchema(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int({ error }).min(min, { error }).max(max, { error });
}

/** Written in seconds, read as milliseconds. */
export function secondsSchema(defaultSeconds: number, max = 86_400) {
  const error = `must be a number of seconds, above 0 and at most ${max}`;
  return z.coerce
    .number({ error })
    .positive({ error })
    .max(max, { error })
    .default(defaultSeconds)
    .transform((value) => Math.ceil(value * 1000));
}

export const booleanSchema = z.stringbool({ error: 'must be true or false' });

/** Items separated by commas or line breaks; empty when unset. */
export function listSchema<T>(item: z.ZodType<T, string>) {
  return z
    .string()
    .default('')
    .transform((text) => text.split(/[,\n]/).flatMap((part) => part.trim() || []))
    .pipe(z.array(item));
}

export function urlSchema(...schemes: string[]) {
  const error = `must be a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}`;
  return z
    .string({ error })
    .refine((text) => schemes.includes(URL.parse(text)?.protocol.slice(0, -1) ?? ''), { error });
}
