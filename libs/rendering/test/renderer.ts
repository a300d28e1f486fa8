import { createRenderer, readRenderSettings } from '#rendering';
import { request } from './cards.ts';

/** A renderer for the tests of one file or block, closed after them. */
export function useRenderer(env: Record<string, string> = {}) {
  const renderer = createRenderer(readRenderSettings({ LINKCARD_DECODE_SECONDS: '25', ...env }));
  afterAll(() => renderer.close());
  const render = (...parts: Parameters<typeof request>) => renderer.render(request(...parts));
  const renderToBytes = async (...parts: Parameters<typeof request>) => (await render(...parts)).image!.bytes;
  return { renderer, render, renderToBytes };
}
