import { z } from 'zod';
import type { CardError } from './card-error.ts';
import { caseInsensitiveEnum, type RenderOptions } from './render-options.ts';

export const JAVASCRIPT_MODES = ['auto', 'never', 'always'] as const;

export const javascriptSchema = caseInsensitiveEnum(JAVASCRIPT_MODES)
  .default('auto')
  .describe('When to load the page in a browser. `auto`: only if its HTML gives no usable preview.');
export type JavascriptMode = z.infer<typeof javascriptSchema>;

export const browserErrorSchema = z
  .object({ code: z.string(), message: z.string() })
  .describe('Why a page that needed the browser did not get it. The preview then comes from its HTML.');
export type BrowserError = z.infer<typeof browserErrorSchema>;

/** Whether a fetched page goes on to the browser. */
export function needsBrowser(
  {
    javascript = 'auto',
    renderOptions,
    page,
  }: { javascript?: JavascriptMode; renderOptions: RenderOptions; page?: object },
  { needsJavaScript, isFile }: { needsJavaScript: boolean; isFile: boolean },
): boolean {
  if (renderOptions.layout === 'screenshot') return true;
  // A stored page has been through the browser already.
  return !page && !isFile && (javascript === 'always' || (javascript === 'auto' && needsJavaScript));
}

/** The `browserError` of a card that keeps its HTML's content, or null if `error` must fail the card. */
export function toBrowserError(error: CardError, { layout }: RenderOptions): BrowserError | null {
  return layout === 'screenshot' || error.code === 'blocked' ? null : error.toJSON();
}
