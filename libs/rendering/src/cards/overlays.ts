import type { Node } from '@takumi-rs/core';
import type { Raster, Region } from '../raster.ts';
import { CENTERED, createBox } from './nodes.ts';
import { createPlayIcon } from './site-row.ts';

const SCRIM = 'rgba(0, 0, 0, 0.68)';
const LABEL_MARGIN = 20;

type RenderNode = (root: Node, size: { width: number; height: number }) => Promise<Raster>;

/** Draws a play button in the center of `region`, and `duration` in its bottom right corner. */
export async function drawMediaBadge(
  canvas: Raster,
  region: Region,
  duration: string | null,
  render: RenderNode,
): Promise<void> {
  const side = region.height > 320 ? 128 : 96;
  const size = { width: side, height: side };
  const button = createBox(
    { ...CENTERED, ...size, borderRadius: side / 2, backgroundColor: SCRIM, border: '4px solid #ffffff' },
    createPlayIcon(Math.round(side * 0.4), '#ffffff', { marginLeft: side / 11 }),
  );
  blend(
    canvas,
    await render(button, size),
    region.left + ((region.width - side) >> 1),
    region.top + ((region.height - side) >> 1),
  );
  if (!duration) return;

  const pillSize = { width: Math.min(28 + 17 * duration.length, region.width - 2 * LABEL_MARGIN), height: 46 };
  const pill = createBox(
    { ...CENTERED, ...pillSize, borderRadius: 10, backgroundColor: SCRIM },
    { type: 'text', text: duration, style: { fontSize: 28, fontWeight: 600, color: '#ffffff' } },
  );
  const left = region.left + region.width - pillSize.width - LABEL_MARGIN;
  blend(canvas, await render(pill, pillSize), left, region.top + region.height - pillSize.height - LABEL_MARGIN);
}

/** Draws `host` on an opaque label in the top right corner, so that no image can pass for another site's card. */
export async function drawHostLabel(canvas: Raster, host: string, render: RenderNode): Promise<void> {
  const style = { height: 46, padding: '0 16px', borderRadius: 10, border: '2px solid #ffffff' };
  const label = createBox(
    { ...CENTERED, ...style, backgroundColor: '#10141c' },
    { type: 'text', text: host, style: { fontSize: 26, fontWeight: 600, color: '#ffffff', whiteSpace: 'nowrap' } },
  );
  const size = { width: canvas.width - 2 * LABEL_MARGIN, height: style.height };
  blend(
    canvas,
    await render(createBox({ ...size, justifyContent: 'flex-end' }, label), size),
    LABEL_MARGIN,
    LABEL_MARGIN,
  );
}

/** Alpha-blends the RGBA `overlay` onto the RGB `canvas`. */
function blend(canvas: Raster, { data, width, height }: Raster, left: number, top: number): void {
  for (let y = 0, source = 0; y < height; y++) {
    for (let x = 0, target = ((top + y) * canvas.width + left) * 3; x < width; x++, source += 4, target += 3) {
      const alpha = data[source + 3]! / 255;
      for (let channel = 0; channel < 3; channel++) {
        const background = canvas.data[target + channel]!;
        canvas.data[target + channel] = background + (data[source + channel]! - background) * alpha;
      }
    }
  }
}
