import type { CardRenderer } from './card-renderer.ts';
import type { RenderSettings } from './settings.ts';

export interface Renderer extends Pick<CardRenderer, 'render' | 'close'> {
  /** Starts loading the native libraries in the background. Otherwise the first card loads them. */
  preload(): void;
}

export function createRenderer(settings: RenderSettings): Renderer {
  let loading: Promise<CardRenderer> | undefined;
  const load = () => (loading ??= import('./card-renderer.ts').then(({ CardRenderer }) => new CardRenderer(settings)));
  return {
    // Each call to `render` rejects with the load error.
    preload: () => void load().catch(() => {}),
    render: async (request, releasePermit) => (await load()).render(request, releasePermit),
    close: async () => (await loading)?.close(),
  };
}
