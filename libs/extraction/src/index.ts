export { createExtractor, extractPage, type Extractor } from './extractor.ts';
export type { PageMetadata } from './page-metadata.ts';
export { createFilePreview } from './file-preview.ts';
export { mergePdfInfo } from './pdf-info.ts';
export { mergeOembed } from './oembed/merge.ts';
export { findProviderOembedUrl } from './oembed/providers.ts';
export { matchesGlob } from './values/glob.ts';
