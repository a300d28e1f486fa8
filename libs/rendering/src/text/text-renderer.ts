import { readFile } from 'node:fs/promises';
import { type Node, Renderer } from '@takumi-rs/core';
import type { EncodedImage } from '#contracts';
import type { Raster } from '../raster.ts';
import type { HanForm } from './font-families.ts';
import { findMissingGlyphs, selectFonts } from './font-selection.ts';

const CUSTOM_FONT = 'own';

export interface TextPanel {
  root: Node;
  width: number;
  /** Defaults to the content's height. */
  height?: number;
  /** All the text in `root`. It selects the fonts. */
  text: string;
  hanForm: HanForm;
  icon: EncodedImage | null;
}

/** Renders text with takumi. A card's fonts depend on its own text only, not on what earlier cards loaded. */
export class TextRenderer {
  readonly renderer: Renderer;
  private readonly loaded = new Map<string, Promise<unknown>>();
  private readonly customFont: Buffer | undefined;

  constructor(customFont: Buffer | undefined, cacheMaxBytes = 4 * 2 ** 20) {
    this.renderer = new Renderer({ cacheMaxBytes });
    this.customFont = customFont;
  }

  /** Empty if there is a custom font, since its coverage is unknown. */
  findMissingGlyphs(text: string, form: HanForm): Set<string> {
    return this.customFont ? new Set() : findMissingGlyphs(text, form);
  }

  async render({ root, width, height, text, hanForm, icon }: TextPanel): Promise<Raster> {
    const fontFamilies = await this.loadFonts(text, hanForm);
    const images = icon ? [{ src: icon.hash, data: icon.bytes }] : [];
    const data = await this.renderer.render(root, { width, height, format: 'raw', fontFamilies, images });
    return { data, width, height: data.length / width / 4, channels: 4 };
  }

  /** Registers the font files that `text` needs, and returns their family names in fallback order. */
  async loadFonts(text: string, form: HanForm): Promise<string[]> {
    const { familyNames, subsets } = selectFonts(text, form);
    // Sequential, so that a card uses one thread of libuv's pool at a time.
    if (this.customFont)
      await this.loadOnce(CUSTOM_FONT, () => this.renderer.registerFont({ name: CUSTOM_FONT, data: this.customFont! }));
    for (const [{ paths, ranges }, { name }] of subsets) {
      for (const path of paths) {
        await this.loadOnce(path, async () =>
          this.renderer.registerFont({ name, data: await readFile(path), unicodeRange: ranges }),
        );
      }
    }
    return this.customFont ? [CUSTOM_FONT, ...familyNames] : familyNames;
  }

  private loadOnce(key: string, load: () => Promise<unknown>): Promise<unknown> {
    const loading =
      this.loaded.get(key) ??
      load().catch((error: unknown) => {
        this.loaded.delete(key);
        throw error;
      });
    this.loaded.set(key, loading);
    return loading;
  }
}
