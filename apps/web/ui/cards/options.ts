import type { CardRequestBody, JavascriptMode, RenderOptions } from '#contracts';

/** The values of the form's controls. An empty string selects the default. */
export interface FormOptions extends Pick<RenderOptions, 'layout' | 'theme' | 'format'> {
  language: string;
  javascript: JavascriptMode;
  accent: 'default' | 'auto' | 'custom';
  customColor: string;
  width: string;
  height: string;
  fit: 'inside' | 'cover';
}

export const DEFAULT_OPTIONS: FormOptions = {
  layout: 'large',
  theme: 'light',
  format: 'jpeg',
  language: '',
  javascript: 'auto',
  accent: 'default',
  customColor: '#2563eb',
  width: '',
  height: '',
  fit: 'inside',
};

export const hasAccent = ({ layout }: FormOptions) => layout === 'large' || layout === 'compact';
export const hasSize = ({ layout }: FormOptions) => layout === 'picture' || layout === 'screenshot';

/** Omits the options that the layout ignores. */
export function toRequestOptions(options: FormOptions, defaultLanguage: string): CardRequestBody {
  const { layout, theme, format, javascript, accent } = options;
  const toPixels = (text: string) => (hasSize(options) && text ? Number(text) : undefined);
  const accentColor = { default: undefined, auto: 'auto', custom: options.customColor }[accent];
  return {
    layout,
    theme,
    format,
    language: options.language.trim() || defaultLanguage,
    javascript,
    accentColor: hasAccent(options) ? accentColor : undefined,
    width: toPixels(options.width),
    height: toPixels(options.height),
    fit: layout === 'picture' ? options.fit : undefined,
  };
}
