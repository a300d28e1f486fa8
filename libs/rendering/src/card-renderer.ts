import { LRUCache } from 'lru-cache';
import { type EncodedImage, getThumbnailSize, getViewport, type RenderOptions } from '#contracts';
import { selectSiteAccent } from './cards/accent.ts';
import { Compositor } from './cards/compositor.ts';
import { getIconColors } from './cards/icon-colors.ts';
import { createPalette, getBackground } from './cards/palette.ts';
import { renderThumbnail } from './cards/thumbnail.ts';
import { toEncodedImage } from './encode.ts';
import { detectBlank } from './images/blank.ts';
import type { ImageBounds } from './images/decoder-protocol.ts';
import { IconProcessor } from './images/icon-processor.ts';
import { getImageColors } from './images/image-colors.ts';
import { ImageDecodeError } from './images/image-decode.error.ts';
import { ImageLoader, type ReleasePermit } from './images/image-loader.ts';
import { decode, fitInside, type ImageSource } from './images/image-source.ts';
import { isOwnCard } from './images/own-card.ts';
import { raiseMallocThresholds, release } from './memory.ts';
import type { Raster } from './raster.ts';
import type { RenderRequest, RenderResult } from './render-request.ts';
import type { RenderSettings } from './settings.ts';
import { createCardText } from './text/card-text.ts';
import { TextRenderer } from './text/text-renderer.ts';

const CARD_IMAGE_BOUNDS = { width: 1200, height: 1200 };

const analyzeImage = (raster: Raster) => ({ blankKind: detectBlank(raster), imageColors: getImageColors(raster) });
type ImageAnalysis = ReturnType<typeof analyzeImage>;

/** Renders a card. Its steps run sequentially, so a card uses one thread of libuv's pool at a time. */
export class CardRenderer {
  private readonly imageLoader: ImageLoader;
  private readonly icons: IconProcessor;
  private readonly textRenderer: TextRenderer;
  private readonly compositor: Compositor;
  private readonly defaultAccent: string;
  /** Those of `large` cards, by the source image's hash. */
  private readonly analyses = new LRUCache<string, ImageAnalysis>({ max: 512 });
  /** The host that each recently rendered card shows, by the card's hash. */
  private readonly cardHosts = new LRUCache<string, string>({ max: 2048 });

  constructor(settings: RenderSettings) {
    raiseMallocThresholds();
    this.imageLoader = new ImageLoader(settings);
    this.icons = new IconProcessor(settings);
    this.textRenderer = new TextRenderer(settings.font);
    this.compositor = new Compositor(this.textRenderer);
    this.defaultAccent = settings.accent;
  }

  async render(request: RenderRequest, releasePermit: ReleasePermit = (waiting) => waiting): Promise<RenderResult> {
    const { preview, renderOptions, sourceImage } = request;
    const context = { host: URL.parse(preview.url)?.host ?? '', releasePermit };
    const icon = request.icon && (await this.icons.prepare(request.icon, context));
    const renderWith = (source: ImageSource | null) => this.renderLayout(request, icon, source);
    if (!sourceImage || renderOptions.layout === 'none')
      return { image: await renderWith(null), icon, pictureFailed: false };

    let source: ImageSource | undefined;
    try {
      source = await this.imageLoader.load(sourceImage, getImageBounds(renderOptions), context);
      if (renderOptions.layout === 'screenshot') return { image: await renderWith(source), icon, pictureFailed: false };
      const { image, blankKind, imageColors } = await this.renderAndAnalyze(source, renderOptions, renderWith);
      // A link to an image file keeps its thumbnail, whatever it shows.
      const isImageEmpty = blankKind === 'empty' && preview.type !== 'image';
      const isHidden = renderOptions.layout === 'picture' ? isImageEmpty : blankKind !== null;
      return {
        image: isHidden ? await renderWith(null) : image,
        icon,
        pictureFailed: false,
        imageColors,
        isImageEmpty,
      };
    } catch (error) {
      if (!(error instanceof ImageDecodeError)) throw error;
      return { image: await renderWith(null), icon, pictureFailed: true, imageError: error.toJSON() };
    } finally {
      if (source?.raster) release(source.raster);
    }
  }

  /** Ends the decoder processes. */
  async close(): Promise<void> {
    await Promise.all([this.imageLoader.close(), this.icons.close()]);
  }

  private async renderLayout(
    { preview, renderOptions }: RenderRequest,
    icon: EncodedImage | null,
    source: ImageSource | null,
  ): Promise<EncodedImage | null> {
    const { layout, format, theme, accentColor = this.defaultAccent } = renderOptions;
    if (layout === 'none') return null;
    const background = getBackground(theme);
    if (source && isFinalScreenshot(source, renderOptions)) return toEncodedImage(source.jpeg!, format, source);
    if (layout === 'picture' || layout === 'screenshot')
      return source && renderThumbnail(source, getImageBounds(renderOptions), format, background);
    const cardText = createCardText(preview, (text, form) => this.textRenderer.findMissingGlyphs(text, form));
    const isAuto = accentColor === 'auto';
    const iconColors = icon && (await getIconColors(icon));
    const accent = isAuto ? selectSiteAccent(preview.themeColor, iconColors) : accentColor;
    const palette = createPalette(theme, accent, !isAuto, iconColors?.isWhite);
    const content = { cardText, icon, palette };
    // Any page can copy the marker, so only a card that is known to show this host needs no label.
    const card = await (source && isOwnCard(source, preview.image?.url)
      ? this.compositor.composeAlone(
          content,
          source,
          layout,
          format,
          this.cardHosts.get(source.hash!) !== cardText.host,
        )
      : this.compositor.compose(content, source, layout, format));
    this.cardHosts.set(card.hash, cardText.host);
    return card;
  }

  /** Analyzes the pixels that `render` decodes, since a second decode would cost a third of a card. */
  private async renderAndAnalyze(
    source: ImageSource,
    { layout }: RenderOptions,
    render: (source: ImageSource) => Promise<EncodedImage | null>,
  ) {
    let analysis: ImageAnalysis | undefined;
    const image = await render({ ...source, onDecode: (raster) => (analysis ??= analyzeImage(raster)) });
    // A card does not decode a cached banner, or an image that is too small or too thin for it.
    if (layout === 'large') analysis ??= this.analyses.get(source.hash!);
    analysis ??= analyzeImage(await decode(source, fitInside(CARD_IMAGE_BOUNDS)));
    if (layout === 'large') this.analyses.set(source.hash!, analysis);
    return { image, ...analysis };
  }
}

/** The browser encodes a JPEG screenshot at the final size and quality. */
function isFinalScreenshot({ isPlainJpeg, width, height }: ImageSource, renderOptions: RenderOptions): boolean {
  if (renderOptions.layout !== 'screenshot' || renderOptions.format !== 'jpeg' || !isPlainJpeg) return false;
  const viewport = getViewport(renderOptions);
  return width === viewport.width && height === viewport.height;
}

function getImageBounds(renderOptions: RenderOptions): ImageBounds {
  const { layout, fit } = renderOptions;
  if (layout === 'screenshot') return getViewport(renderOptions);
  return layout === 'picture' ? { ...getThumbnailSize(renderOptions), fit } : CARD_IMAGE_BOUNDS;
}
