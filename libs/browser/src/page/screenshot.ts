import { MIB } from '#config';
import { type Format, JPEG_QUALITY } from '#contracts';
import type { FrameScheduler } from './frame-scheduler.ts';

/** With the rest of its job, a screenshot must fit a 16 MiB message. */
const MAX_SCREENSHOT_BYTES = 15 * MIB;
const INTERMEDIATE_QUALITY = 95;
const ICC_MARKER = 0xffe2;

/** Returns the source image of a screenshot in `format`. The renderer keeps a JPEG, and encodes any other format. */
export async function captureScreenshot(frames: FrameScheduler, format: Format): Promise<Buffer> {
  const png = format === 'png' ? await frames.captureFrame({ format, optimizeForSpeed: true }) : undefined;
  if (png && png.length <= MAX_SCREENSHOT_BYTES) return png;
  const quality = format === 'jpeg' ? JPEG_QUALITY : INTERMEDIATE_QUALITY;
  return removeIccProfile(await frames.captureFrame({ format: 'jpeg', quality, optimizeForSpeed: true }));
}

/** The profile is sRGB, which is also the default, but it would make the renderer convert every pixel. */
function removeIccProfile(jpeg: Buffer): Buffer {
  // Chromium writes it after the start marker and the JFIF segment.
  const start = 4 + jpeg.readUInt16BE(4);
  if (jpeg.readUInt16BE(start) !== ICC_MARKER) return jpeg;
  return Buffer.concat([jpeg.subarray(0, start), jpeg.subarray(start + 2 + jpeg.readUInt16BE(start + 2))]);
}
