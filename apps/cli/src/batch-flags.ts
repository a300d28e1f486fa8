import type { RenderFlags } from './render-flags.ts';
import type { TemplateFlags } from './template-flags.ts';

export interface BatchFlags extends RenderFlags, TemplateFlags {
  out: string;
  column?: string;
  encoding?: string;
  rendition?: string[];
  server?: string;
  refresh?: boolean;
  strict?: boolean;
}
