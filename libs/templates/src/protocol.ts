import type { CardErrorData, EncodedImage, Format, Preview, TemplateJob, TemplateSource } from '#contracts';
import type { TemplateError } from './template.error.ts';

export interface TemplateRequest {
  template: TemplateJob;
  format: Format;
  language: string;
  /** Null for a card without a URL. `sourceImage` and `icon` are the files that `preview` names. */
  page: { preview: Preview; sourceImage: Uint8Array | null; icon: Uint8Array | null } | null;
}

export interface TemplateImage {
  image: EncodedImage;
  /** Set if an image of the template could not be loaded. */
  imageError: CardErrorData | null;
  warnings: string[];
  renderMs: number;
}

/** The methods of the template process. */
export interface SandboxApi {
  /** Returns `imageUrls` instead of an image if the template has remote images that were not fetched yet. */
  render(request: TemplateRequest): Promise<TemplateImage | { imageUrls: string[] }>;
  /** Returns the warnings that do not depend on data. */
  checkTemplate(source: TemplateSource): Promise<string[]>;
  /** Returns the file's media type. */
  checkAsset(bytes: Uint8Array): Promise<string>;
}

export interface SandboxCall {
  method: keyof SandboxApi;
  argument: unknown;
}

export type SandboxReply =
  | { kind: 'started' }
  | { kind: 'done'; value: unknown }
  | { kind: 'timedOut' }
  | { kind: 'failed'; message: string; position: TemplateError['position'] };
