import type { Node } from '@takumi-rs/core';
import { fromHtml } from '@takumi-rs/helpers/html';
import sharp from 'sharp';
import type { TemplateSource } from '#contracts';
// Not through #rendering, whose index must not load the native libraries.
import { markLineBreaks, normalizeGlyphs } from '../../../rendering/src/text/card-text.ts';
import { getWordBreak, isRightToLeft, selectHanForm } from '../../../rendering/src/text/scripts.ts';
import { TextRenderer } from '../../../rendering/src/text/text-renderer.ts';
import type { SandboxApi, TemplateRequest } from '../protocol.ts';
import { TemplateError } from '../template.error.ts';
import { CssSupport } from './css-support.ts';
import { TemplateDocument } from './document.ts';
import { encodePixels } from './encode-pixels.ts';
import { findUnknownFamilies } from './font-families.ts';
import { FontResolver } from './fonts.ts';
import { ImageResolver } from './images.ts';
import { evaluateLiquid, getStaticMarkups } from './liquid.ts';
import type { Markup } from './markup.ts';
import { TailwindSupport } from './tailwind-support.ts';
import { truncateMarkedText } from './word-truncation.ts';

const FONT_TYPES: Record<string, string> = {
  '\0\x01\0\0': 'ttf',
  true: 'ttf',
  OTTO: 'otf',
  wOFF: 'woff',
  wOF2: 'woff2',
};
const MAX_WARNINGS = 20;
/** `flow-root` keeps the margin of a first child inside the body, whose background then fills the image. */
const BASE_CSS =
  ':where(body) { display: flow-root; margin: 0; height: 100% } :where(html) { width: 100%; height: 100% }';

const removeAscii = (text: string) => text.replace(/[ -~]+/g, '');

/** The work of the template process. */
export class Sandbox implements SandboxApi {
  readonly #textRenderer = new TextRenderer(undefined, 32 * 2 ** 20);
  readonly #cssSupport = new CssSupport(this.#textRenderer.renderer);
  readonly #tailwindSupport = new TailwindSupport(this.#textRenderer.renderer);
  readonly #fonts = new FontResolver(this.#textRenderer.renderer);
  readonly #images: ImageResolver;
  readonly #timeoutMs: number;

  constructor(maxPixels: number, timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
    this.#images = new ImageResolver(maxPixels);
  }

  async render(request: TemplateRequest) {
    const startedAt = performance.now();
    const { template, page, format, language } = request;
    const { html, width, height } = template.source;
    const variables = { data: template.data, preview: page?.preview };
    const document = new TemplateDocument(evaluateLiquid(html, variables, this.#timeoutMs));
    const resolved = await this.#images.resolve(document, request);
    if (resolved.imageUrls) return { imageUrls: resolved.imageUrls };

    await this.#checkNames(document, { hasData: true });
    await this.#fonts.resolve(document.styles, request);
    for (const warning of await this.#cssSupport.removeUnsupported(document.styles)) document.warnings.add(warning);
    const { node, css } = fromHtml(document.toHtml());
    const text = prepareText(node) + removeAscii(css.join());
    const hanForm = selectHanForm(page?.preview.language ?? language, text);
    const missing = [...this.#textRenderer.findMissingGlyphs(text.replace(/\s/g, ''), hanForm)].join('');
    if (missing && document.styles.fontFaces.length === 0)
      document.warnings.add(`No font has "${missing.slice(0, 20)}".`);

    const { renderer } = this.#textRenderer;
    const canvas = createCanvas(node, format === 'jpeg');
    const options = {
      width,
      height,
      css: [BASE_CSS, ...css, ...resolved.failedKeys.map((key) => `img[src="${key}"] { display: none !important }`)],
      images: resolved.images,
      fontFamilies: await this.#textRenderer.loadFonts(text, hanForm),
    };
    await truncateMarkedText(canvas, () => renderer.measure(canvas, options));
    const pixels = await renderer.render(canvas, { ...options, format: 'raw' });
    const image = await encodePixels(pixels, width, height, format);
    const renderMs = Math.ceil(performance.now() - startedAt);
    return {
      image,
      renderMs,
      imageError: resolved.imageError,
      warnings: [...document.warnings].slice(0, MAX_WARNINGS),
    };
  }

  async checkTemplate({ html }: TemplateSource): Promise<string[]> {
    const results = await Promise.allSettled(getStaticMarkups(html).map((markup) => this.#checkMarkup(markup)));
    // An error of only some variants is a warning, because perhaps no data selects their combination of branches.
    if (results.every((result) => result.status === 'rejected')) throw results[0]!.reason;
    const warnings = results.flatMap((result) =>
      result.status === 'fulfilled' ? result.value : (result.reason as Error).message,
    );
    return [...new Set(warnings)].slice(0, MAX_WARNINGS);
  }

  async checkAsset(bytes: Uint8Array): Promise<string> {
    const fontType = FONT_TYPES[String.fromCharCode(...bytes.subarray(0, 4))];
    if (fontType) return this.#fonts.register([{ url: 'The file', data: bytes }]).then(() => `font/${fontType}`);
    try {
      await this.#images.convert(bytes, 1200);
      return (await sharp(bytes).metadata()).mediaType ?? 'application/octet-stream';
    } catch (error) {
      throw new TemplateError(`The file is neither a font nor a valid image: ${(error as Error).message}`);
    }
  }

  async #checkMarkup(markup: Markup): Promise<string[]> {
    const document = new TemplateDocument(markup);
    const { styles, warnings } = document;
    await this.#checkNames(document, { hasData: false });
    for (const declaration of styles.declarations) {
      const checkValue = !styles.dynamicDeclarations.has(declaration);
      const problem = await this.#cssSupport.findProblem(declaration, { checkValue });
      if (problem) warnings.add(problem);
    }
    return [...warnings];
  }

  /** Adds a warning for each unknown font family and `tw` class. Without data, those that contain data are incomplete. */
  async #checkNames({ styles, tailwindClasses, warnings }: TemplateDocument, { hasData }: { hasData: boolean }) {
    const declarations = styles.declarations.filter((node) => hasData || !styles.dynamicDeclarations.has(node));
    for (const warning of findUnknownFamilies(declarations, styles.fontFaces)) warnings.add(warning);
    if (tailwindClasses.size === 0) return;
    const classNames = [...tailwindClasses].flatMap(([name, { isDynamic }]) => (hasData || !isDynamic ? name : []));
    const variables = styles.declarations.map(({ prop }) => prop).filter((prop) => prop.startsWith('--'));
    // The samples contain text.
    await this.#textRenderer.loadFonts('', 'sc');
    for (const warning of await this.#tailwindSupport.findProblems(classNames, variables)) warnings.add(warning);
  }
}

/** JPEG has no alpha channel, so its canvas is white. */
function createCanvas(content: Node, isOpaque: boolean): Node {
  const style = { display: 'block', width: '100%', height: '100%', overflowWrap: 'anywhere' } as const;
  return { type: 'container', style: { ...style, ...(isOpaque && { backgroundColor: '#fff' }) }, children: [content] };
}

/** Applies the cards' line breaking and text direction to a tree, and returns all of its text. */
function prepareText(node: Node): string {
  // The source of an inline SVG contains the text of its <text> elements, which needs fonts too.
  if (node.type === 'image') return typeof node.src === 'string' ? removeAscii(node.src) : '';
  if (node.type === 'text') node.text = markLineBreaks(normalizeGlyphs(node.text));
  const text = node.type === 'text' ? node.text : (node.children ?? []).map(prepareText).join('');
  const isParagraph =
    node.type === 'text' ||
    node.children?.some((child) => child.type === 'text' && !child.tagName && child.text.trim());
  if (isParagraph && getWordBreak(text) === 'keep-all')
    node.preset = { ...(node.preset as object), wordBreak: 'keep-all' };
  // As for dir="auto", which takumi does not know.
  if (node.dir !== 'ltr' && node.dir !== 'rtl') {
    const isAutomatic = node.dir !== undefined || (isParagraph && node.tagName);
    node.dir = isAutomatic && isRightToLeft(text) ? 'rtl' : undefined;
  }
  return text;
}
