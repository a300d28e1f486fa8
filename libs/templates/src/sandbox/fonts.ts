import { hash } from 'node:crypto';
import type { RegisteredFamily, Renderer } from '@takumi-rs/core';
import { LRUCache } from 'lru-cache';
import type { TemplateRequest } from '../protocol.ts';
import { TemplateError } from '../template.error.ts';
import type { FontFace, Styles } from './styles.ts';

const MAX_FONT_FACES = 16;

/** Registers font assets under names derived from their content, so that clients' family names cannot collide. */
export class FontResolver {
  readonly #renderer: Renderer;
  readonly #families: LRUCache<string, RegisteredFamily>;

  constructor(renderer: Renderer) {
    this.#renderer = renderer;
    this.#families = new LRUCache({ max: MAX_FONT_FACES, dispose: (family) => renderer.unregisterFont(family) });
  }

  /** Registers the fonts that `styles` uses, and rewrites its declarations to their registered names. */
  async resolve({ fontFaces, declarations }: Styles, { template }: TemplateRequest): Promise<void> {
    const fontDeclarations = declarations.filter(({ prop }) => /^(font|font-family|--.*)$/i.test(prop));
    // `font-family: "asset:NAME"` needs no @font-face.
    const directUrls = new Set(fontDeclarations.flatMap(({ value }) => value.match(/asset:[\w.-]+/g) ?? []));
    const faces = [...fontFaces, ...[...directUrls].map((url) => ({ family: url, url }) as FontFace)];
    if (faces.length > MAX_FONT_FACES) throw new TemplateError(`The template has over ${MAX_FONT_FACES} font faces.`);

    for (const [family, familyFaces] of Map.groupBy(faces, ({ family }) => family)) {
      const files = familyFaces.map(({ url, weight, style }) => {
        const data = template.assets.find(({ name }) => `asset:${name}` === url)?.bytes;
        if (data) return { url, data, weight, style };
        throw new TemplateError(`The font "${family}" has the source "${url.slice(0, 100)}", which is not an asset.`);
      });
      const name = await this.register(files);
      const pattern = new RegExp(`(?<=^|[\\s,])(["']?)${RegExp.escape(family)}\\1(?=\\s*(,|$))`, 'gi');
      for (const declaration of fontDeclarations) declaration.value = declaration.value.replace(pattern, name);
    }
  }

  async register(files: { url: string; data: Uint8Array; weight?: number; style?: string }[]): Promise<string> {
    const identity = files.map(({ data, weight, style }) => [hash('sha256', data), weight, style]).join();
    const name = `font-${hash('sha256', identity).slice(0, 32)}`;
    if (this.#families.get(name)) return name;
    let family: RegisteredFamily | undefined;
    for (const { url, ...file } of files) {
      [family] = await this.#renderer.registerFont({ ...file, name }).catch(() => []);
      if (!family) throw new TemplateError(`${url} is not a valid TTF, OTF, WOFF or WOFF2 font.`);
    }
    this.#families.set(name, family);
    return name;
  }
}
