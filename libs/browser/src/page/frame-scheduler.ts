import type { Protocol } from 'devtools-protocol';
import type { ChromiumProcess } from '../chromium/chromium-process.ts';

type CaptureOptions = Protocol.HeadlessExperimental.ScreenshotParams;

/** A frame has no image while a new document's surface is not ready. */
const MAX_CAPTURE_ATTEMPTS = 3;

/** Begins a page's frames on demand, so that few are drawn. Without `hasFrameControl`, Chromium draws them all. */
export class FrameScheduler {
  readonly #chromium: ChromiumProcess;
  readonly #sessionId: string;
  /** Chromium rejects a frame while another is pending. */
  #pendingFrame: Promise<unknown> | undefined;
  readonly #completedFrames: { startedAt: number; endedAt: number }[] = [];

  constructor(chromium: ChromiumProcess, sessionId: string) {
    this.#chromium = chromium;
    this.#sessionId = sessionId;
  }

  /** Runs animation frame callbacks, layout and observers. Only with `shouldDraw` are pixels rasterized. */
  requestFrame(shouldDraw: boolean): void {
    if (!this.#chromium.hasFrameControl || this.#pendingFrame) return;
    const startedAt = performance.now();
    this.#pendingFrame = this.#beginFrame({ noDisplayUpdates: !shouldDraw }).then(() => {
      this.#pendingFrame = undefined;
      this.#completedFrames.push({ startedAt, endedAt: performance.now() });
    });
  }

  /** Infinity if Chromium begins the frames itself. */
  countFramesBetween(start: number, end: number): number {
    if (!this.#chromium.hasFrameControl) return Infinity;
    return this.#completedFrames.filter(({ startedAt, endedAt }) => startedAt >= start && endedAt <= end).length;
  }

  async captureFrame(options: CaptureOptions): Promise<Buffer> {
    const { cdp, hasFrameControl } = this.#chromium;
    await this.#pendingFrame;
    let data: string | undefined;
    for (let attempt = 0; hasFrameControl && !data && attempt < MAX_CAPTURE_ATTEMPTS; attempt++) {
      data = await this.#beginFrame({ screenshot: options });
    }
    data ??= (await cdp.send('Page.captureScreenshot', options, this.#sessionId)).data;
    return Buffer.from(data, 'base64');
  }

  /** Resolves to the frame's image in base64, if it has one. Never rejects. */
  async #beginFrame(request: Protocol.HeadlessExperimental.BeginFrameRequest): Promise<string | undefined> {
    const frame = this.#chromium.cdp.send('HeadlessExperimental.beginFrame', request, this.#sessionId);
    return (await frame.catch(() => undefined))?.screenshotData;
  }
}
