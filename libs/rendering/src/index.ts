export { getContrastRatio } from './color.ts';
export { FileInspector } from './file-inspector.ts';
export { ImageDecodeError } from './images/image-decode.error.ts';
export type { ReleasePermit } from './images/image-loader.ts';
export { releaseIfUnshared } from './memory.ts';
export type { RenderRequest, RenderResult } from './render-request.ts';
export { createRenderer, type Renderer } from './renderer.ts';
export { readDecoderLimits, readRenderSettings, type RenderSettings } from './settings.ts';
