import type { MeasuredNode, Node } from '@takumi-rs/core';
import type { EncodedImage, Format } from '#contracts';
import { encodeCard, toJpegCard } from '../encode.ts';
import type { ImageSource } from '../images/image-source.ts';
import { release } from '../memory.ts';
import { paste, type Raster, type Region, type Size } from '../raster.ts';
import type { CardText } from '../text/card-text.ts';
import type { TextRenderer } from '../text/text-renderer.ts';
import { BannerEncoder } from './banner-encoder.ts';
import { LineFitter } from './fit-text.ts';
import { CARD_SIZES, type CardLayout, selectFrame } from './frame.ts';
import { createBannerPanel, createHostPanel, createTextPanel, RULE_WIDTH } from './panels.ts';
import { drawHostLabel, drawMediaBadge } from './overlays.ts';
import { type Content, createBox, type MeasurableContent } from './nodes.ts';
import { placeDocument, placeImage, placeWhole } from './place-image.ts';

const CANVAS_BYTES = CARD_SIZES.large.width * CARD_SIZES.large.height * 3;
const CANVAS_POOL_SIZE = 4;

/** Joins the image and the text panel as raw RGB, and encodes the card once. */
export class Compositor {
  private readonly textRenderer: TextRenderer;
  /** Reused, because the page faults of a new canvas cost as much as encoding it. */
  private readonly canvasPool: Uint8Array[] = [];
  private readonly bannerFitter = new LineFitter();
  private readonly bannerEncoder = new BannerEncoder();

  constructor(textRenderer: TextRenderer) {
    this.textRenderer = textRenderer;
  }

  async compose(
    cardContent: Content,
    source: ImageSource | null,
    layout: CardLayout,
    format: Format,
  ): Promise<EncodedImage> {
    const content = {
      ...cardContent,
      bannerFitter: this.bannerFitter,
      measure: (node: Node, width: number) => this.measure(cardContent, node, width),
    };
    const frame = source && selectFrame(layout, source);
    if (!source || !frame || frame.kind === 'none') {
      const pixels = await this.renderTextCard(content, layout);
      return encodeCard(pixels, format).finally(() => release(pixels));
    }
    return this.withCanvas(layout, async (canvas) => {
      if (frame.kind === 'banner') return this.composeBanner(canvas, content, source, format);
      await this.composeSideBySide(canvas, content, source, layout, frame.width);
      return encodeCard(canvas, format);
    });
  }

  /** Shows an image that is already a card, whole and without text. `hasHostLabel` adds the page's host. */
  composeAlone(content: Content, source: ImageSource, layout: CardLayout, format: Format, hasHostLabel: boolean) {
    return this.withCanvas(layout, async (canvas) => {
      await placeWhole(canvas, source, content.palette.background);
      if (hasHostLabel)
        await drawHostLabel(canvas, content.cardText.host, (root, size) => this.render(content, root, size));
      return encodeCard(canvas, format);
    });
  }

  private async withCanvas(layout: CardLayout, draw: (canvas: Raster) => Promise<EncodedImage>) {
    const size = CARD_SIZES[layout];
    const memory = this.canvasPool.pop() ?? new Uint8Array(CANVAS_BYTES);
    try {
      return await draw({ ...size, channels: 3, data: memory.subarray(0, size.width * size.height * 3) });
    } finally {
      if (this.canvasPool.length < CANVAS_POOL_SIZE) this.canvasPool.push(memory);
    }
  }

  private async composeBanner(canvas: Raster, content: MeasurableContent, source: ImageSource, format: Format) {
    const { width } = canvas;
    const panel = await this.render(content, await createBannerPanel(content, width), { width });
    const top = canvas.height - panel.height;
    paste(canvas, { left: 0, top, width, height: panel.height }, panel);
    const drawBanner = () => this.drawImage(canvas, { left: 0, top: 0, width, height: top }, content, source);
    if (format !== 'jpeg') return drawBanner().then(() => encodeCard(canvas, format));
    const { media, fileKind } = content.cardText;
    const key = JSON.stringify([source.hash, top, media, fileKind]);
    return toJpegCard(await this.bannerEncoder.encode(canvas, top, key, drawBanner), canvas);
  }

  /** The image comes first in reading order. */
  private async composeSideBySide(
    canvas: Raster,
    content: MeasurableContent,
    source: ImageSource,
    layout: CardLayout,
    width: number,
  ) {
    const { cardText, palette } = content;
    const size = { width: canvas.width - width, height: canvas.height };
    const left = cardText.rightToLeft ? size.width : 0;
    await this.drawImage(canvas, { left, top: 0, width, height: canvas.height }, content, source);
    const root = await createTextPanel(content, size, layout === 'large' ? 'beside' : 'compact', {
      backgroundColor: palette.background,
      [cardText.rightToLeft ? 'borderRight' : 'borderLeft']: `${RULE_WIDTH}px solid ${palette.accent}`,
    });
    paste(canvas, { left: cardText.rightToLeft ? 0 : width, top: 0, ...size }, await this.render(content, root, size));
  }

  private async renderTextCard(content: MeasurableContent, layout: CardLayout): Promise<Raster> {
    const { cardText, palette } = content;
    const size = CARD_SIZES[layout];
    const style = {
      backgroundColor: palette.surface,
      borderBottom: `${layout === 'large' ? 16 : 10}px solid ${palette.accent}`,
    };
    const root =
      (cardText.title ?? cardText.description ?? cardText.siteName ?? cardText.fileKind)
        ? await createTextPanel(content, size, layout === 'large' ? 'alone' : 'compact', style)
        : createHostPanel(content, size, style);
    return this.render(content, root, size);
  }

  /** Resolves to false if the result depends on the palette. */
  private async drawImage(canvas: Raster, region: Region, content: Content, source: ImageSource): Promise<boolean> {
    const { media, fileKind } = content.cardText;
    const placement = [canvas, region, source, content.palette.surface] as const;
    const isReusable = await (fileKind === 'PDF'
      ? placeDocument(...placement).then(() => false)
      : placeImage(...placement));
    if (media) await drawMediaBadge(canvas, region, media.duration, (root, size) => this.render(content, root, size));
    return isReusable;
  }

  private render({ cardText, icon }: Content, root: Node, size: Pick<Size, 'width'> & Partial<Size>): Promise<Raster> {
    return this.textRenderer.render({ root, ...size, text: joinText(cardText), hanForm: cardText.hanForm, icon });
  }

  private async measure({ cardText }: Content, node: Node, width: number): Promise<MeasuredNode> {
    const fontFamilies = await this.textRenderer.loadFonts(joinText(cardText), cardText.hanForm);
    const root = createBox({ width, flexDirection: 'column' }, node);
    return (await this.textRenderer.renderer.measure(root, { width, fontFamilies })).children[0]!;
  }
}

/** All text that the card may show, which determines its fonts. */
function joinText({ title, description, siteName, host, author, date }: CardText): string {
  return [title, description, siteName, host, author, date, '·'].join(' ');
}
