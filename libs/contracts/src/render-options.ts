import { z } from 'zod';

export const caseInsensitiveEnum = <const T extends string>(values: readonly [T, ...T[]]) =>
  z.preprocess((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value), z.enum(values));

export const LAYOUTS = ['large', 'compact', 'picture', 'screenshot', 'none'] as const;
export const THEMES = ['light', 'dark'] as const;
export const FORMATS = ['jpeg', 'webp', 'png'] as const;

const SIZE_ERROR = 'must be a whole number of pixels from 16 to 2400';
const sizeSchema = z.preprocess(
  (value) => (typeof value === 'string' ? Number(value) : value),
  z.int({ error: SIZE_ERROR }).min(16, { error: SIZE_ERROR }).max(2400, { error: SIZE_ERROR }),
);

const HEX_COLOR = /^#?(?:[\da-f]{3}){1,2}$/i;

/** Expands `F80` to `#ff8800`. The `#` is optional, since it must be escaped in a query and in a shell. */
function normalizeHexColor(text: string): string {
  const digits = text.replace('#', '').toLowerCase();
  return `#${digits.length === 3 ? digits.replace(/./g, '$&$&') : digits}`;
}

/** `auto`, or a color as `#rrggbb`. */
export const accentColorSchema = z
  .string()
  .trim()
  .toLowerCase()
  .refine((text) => text === 'auto' || HEX_COLOR.test(text), { error: 'must be a color such as #2563eb, or auto' })
  .overwrite((text) => (HEX_COLOR.test(text) ? normalizeHexColor(text) : text));

export const renderOptionsSchema = z.object({
  layout: caseInsensitiveEnum(LAYOUTS).default('large'),
  theme: caseInsensitiveEnum(THEMES).default('light'),
  format: caseInsensitiveEnum(FORMATS).default('jpeg'),
  width: sizeSchema
    .optional()
    .describe("The maximum width of the `picture` layout (1200), or a screenshot's viewport width (1280)."),
  height: sizeSchema
    .optional()
    .describe("The maximum height of the `picture` layout (twice its width), or a screenshot's viewport height (800)."),
  fit: caseInsensitiveEnum(['inside', 'cover'])
    .optional()
    .describe(
      'For the `picture` layout: `inside` (default) keeps the whole image, `cover` crops it to the exact size.',
    ),
  accentColor: accentColorSchema
    .optional()
    .describe("A hex color, or `auto` for the site's own. The default is LINKCARD_ACCENT_COLOR."),
});
export type RenderOptions = z.infer<typeof renderOptionsSchema>;
export type Format = RenderOptions['format'];

const DEFAULT_WIDTH = 1200;
export const JPEG_QUALITY = 78;

export function getViewport({ width = 1280, height = 800 }: { width?: number; height?: number }) {
  return { width, height };
}

/** The bounding box of the `picture` layout. With `fit=cover`, one omitted side makes it a square. */
export function getThumbnailSize({ width, height, fit }: Pick<RenderOptions, 'width' | 'height' | 'fit'>) {
  if (fit === 'cover') return { width: width ?? height ?? DEFAULT_WIDTH, height: height ?? width ?? DEFAULT_WIDTH };
  width ??= DEFAULT_WIDTH;
  return { width, height: height ?? 2 * width };
}

/** Resets the options that the layout ignores and omits defaults, so that equivalent requests share one card. */
export function normalizeRenderOptions(options: RenderOptions): RenderOptions & { width: number } {
  const { layout, theme, format, fit, accentColor } = options;
  const base = { layout, theme, format, width: DEFAULT_WIDTH };
  if (layout === 'none') return { ...base, theme: 'light', format: 'jpeg' };
  if (layout === 'screenshot') return { ...base, ...getViewport(options) };
  if (layout !== 'picture') return { ...base, ...(accentColor && { accentColor }) };
  const { width, height } = getThumbnailSize(options);
  if (fit === 'cover') return { ...base, width, height, fit };
  return { ...base, width, ...(height !== 2 * width && { height }) };
}

/** The options' part of a cache key. Stored cards depend on its first four fields. */
export function getRenderKey(options: RenderOptions): string {
  const { layout, theme, format, width, ...others } = normalizeRenderOptions(options);
  return [layout, theme, format, width, ...Object.entries(others).map((entry) => entry.join('='))].join(' ');
}

export const FILE_EXTENSIONS = { jpeg: 'jpg', webp: 'webp', png: 'png' } as const satisfies Record<Format, string>;

/** A BCP 47 tag, in canonical form: `ko_kr` becomes `ko-KR`. */
export const languageSchema = z
  .string()
  .max(35)
  .transform((tag, context) => {
    try {
      return new Intl.Locale(tag.trim().replaceAll('_', '-')).baseName;
    } catch {
      context.addIssue({ code: 'custom', message: 'must be a language tag, such as en or ko-KR' });
      return z.NEVER;
    }
  });
