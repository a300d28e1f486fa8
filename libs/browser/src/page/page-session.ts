import { setTimeout as sleep } from 'node:timers/promises';
import { withTimeout } from '#async';
import { CardError, getViewport, type RenderOptions } from '#contracts';
import type { Connector } from '#http-client';
import { type CdpConnection, CdpError } from '../chromium/cdp-connection.ts';
import type { ChromiumProcess } from '../chromium/chromium-process.ts';
import { PROXY_BYPASS_LIST } from '../chromium/flags.ts';
import { GuardProxy } from '../guard-proxy.ts';
import type { BrowserSettings } from '../settings.ts';
import { getConsentCss } from './consent-banners.ts';
import { FrameScheduler } from './frame-scheduler.ts';
import {
  createAddStyleScript,
  createReadHtmlScript,
  READ_SNAPSHOT,
  RESUME_RENDERING,
  snapshotSchema,
  SUSPEND_RENDERING,
  TRACK_FRAME_REQUESTS,
} from './page-scripts.ts';
import { RequestMonitor } from './request-monitor.ts';
import { captureScreenshot } from './screenshot.ts';
import { getPollDelayMs, isStable, needsRendering } from './stability.ts';

const MEMORY_POLL_MS = 100;
/** A page rarely changes before its pending requests end, so a poll waits up to this long for them. */
const MAX_REQUEST_WAIT_MS = 60;
const DISPOSE_TIMEOUT_MS = 2000;
/** After this fraction of the timeout, a page that is not stable is read as it is. */
const WAIT_FRACTION = 0.8;

export interface PageRequest {
  url: string;
  language: string;
  /** The title that the HTML gave before any script ran. */
  staticTitle: string | null;
  isScriptEnabled: boolean;
  blockedHosts?: string[];
  screenshot?: Pick<RenderOptions, 'theme' | 'format'> & { width: number; height: number };
}

export interface RenderedPage {
  url: string;
  html: string;
  screenshot: Uint8Array | null;
}

const createError = (message: string) => new CardError('browser_failed', message);

/** Loads one page in a new browser context, behind its own proxy and within the limits of one job. */
export class PageSession {
  readonly #chromium: ChromiumProcess;
  readonly #cdp: CdpConnection;
  readonly #settings: BrowserSettings;
  readonly #request: PageRequest;
  readonly #proxy: GuardProxy;
  readonly #failure = Promise.withResolvers<never>();
  #contextId: string | undefined;
  #sessionId: string | undefined;
  #frameUrl = '';
  #isRenderingSuspended = false;
  #hasEnded = false;

  constructor(chromium: ChromiumProcess, connector: Connector, settings: BrowserSettings, request: PageRequest) {
    this.#chromium = chromium;
    this.#cdp = chromium.cdp;
    this.#settings = settings;
    this.#request = request;
    this.#proxy = new GuardProxy(connector, { ...settings, blockedHosts: request.blockedHosts }, () =>
      this.#abort(`The page transferred more than ${settings.maxBytes} bytes (LINKCARD_BROWSER_MAX_BYTES).`),
    );
  }

  /** Rejects with a `CardError`. Nothing of the page is left when it settles. */
  async load(): Promise<RenderedPage> {
    const { timeoutMs } = this.#settings;
    const timeoutMessage = `The page did not finish in ${timeoutMs / 1000} s (LINKCARD_BROWSER_TIMEOUT_SECONDS).`;
    const timer = setTimeout(() => this.#abort(timeoutMessage), timeoutMs);
    const memoryTimer = setInterval(() => void this.#checkMemory(), MEMORY_POLL_MS);
    try {
      return await Promise.race([this.#render(performance.now() + WAIT_FRACTION * timeoutMs), this.#failure.promise]);
    } catch (error) {
      throw error instanceof CdpError ? createError(`The browser failed on this page (${error.message}).`) : error;
    } finally {
      this.#hasEnded = true;
      clearTimeout(timer);
      clearInterval(memoryTimer);
      this.#proxy.close();
      await this.#dispose();
    }
  }

  #abort(message: string): void {
    if (this.#hasEnded) return;
    this.#failure.reject(createError(message));
    void this.#chromium.kill();
  }

  async #checkMemory(): Promise<void> {
    const { maxMemoryBytes } = this.#settings;
    if ((await this.#chromium.readMemoryBytes().catch(() => 0)) <= maxMemoryBytes) return;
    this.#abort(`The page used more than ${maxMemoryBytes} bytes of memory (LINKCARD_BROWSER_MEMORY_BYTES).`);
  }

  async #dispose(): Promise<void> {
    this.#cdp.removeAllListeners();
    const disposal = this.#chromium
      .killRenderers()
      .then(() => this.#cdp.send('Target.disposeBrowserContext', { browserContextId: this.#contextId ?? '' }));
    const isDisposed = disposal.then(() => true).catch(() => false);
    if (!(await withTimeout(DISPOSE_TIMEOUT_MS, isDisposed, false))) await this.#chromium.kill();
  }

  async #render(waitUntil: number): Promise<RenderedPage> {
    const { requests, frames } = await this.#open();
    const navigation = this.#cdp.send('Page.navigate', { url: this.#request.url }, this.#sessionId);
    if ((await navigation).isDownload) throw createError('The link is a download, which the browser does not show.');
    await this.#waitUntilStable(requests, frames, waitUntil);
    const html = await this.#evaluate(createReadHtmlScript(this.#settings.fetch.maxHtmlBytes));
    const url = this.#frameUrl;
    this.#assertLoaded(requests);
    return { url, html, screenshot: await this.#captureScreenshot(frames) };
  }

  async #open(): Promise<{ requests: RequestMonitor; frames: FrameScheduler }> {
    const cdp = this.#cdp;
    const { language, screenshot, isScriptEnabled } = this.#request;
    const proxy = { proxyServer: await this.#proxy.listen(), proxyBypassList: PROXY_BYPASS_LIST };
    const { browserContextId } = await cdp.send('Target.createBrowserContext', proxy);
    this.#contextId = browserContextId;
    const { width, height } = screenshot ?? getViewport({});
    const target = { url: 'about:blank', browserContextId, enableBeginFrameControl: this.#chromium.hasFrameControl };
    const { targetId } = await cdp.send('Target.createTarget', target);
    const { sessionId } = await cdp.send('Target.attachToTarget', { targetId, flatten: true });
    this.#sessionId = sessionId;

    const { maxRequests, fetch } = this.#settings;
    const requests = new RequestMonitor(cdp, targetId, { isScreenshot: Boolean(screenshot), maxRequests });
    cdp.on('Inspector.targetCrashed', () => this.#abort('The page crashed the browser.'));
    cdp.on('Page.javascriptDialogOpening', () => cdp.post('Page.handleJavaScriptDialog', { accept: false }, sessionId));
    cdp.on('Page.frameNavigated', ({ frame }) => {
      if (frame.id !== targetId) return;
      this.#frameUrl = frame.url + (frame.urlFragment ?? '');
      // SUSPEND_RENDERING runs in each new document.
      this.#isRenderingSuspended = !screenshot;
    });
    cdp.on('Page.navigatedWithinDocument', ({ frameId, url }) => {
      if (frameId === targetId) this.#frameUrl = url;
    });
    const colorScheme = { name: 'prefers-color-scheme', value: screenshot?.theme ?? 'light' };
    const source = TRACK_FRAME_REQUESTS + (screenshot ? '' : SUSPEND_RENDERING);
    await Promise.all([
      cdp.send('Browser.setDownloadBehavior', { behavior: 'deny', browserContextId }),
      // Without a session, this also intercepts the requests of workers and of other frames.
      cdp.send('Fetch.enable'),
      cdp.send('Page.enable', {}, sessionId),
      cdp.send('Network.enable', { maxTotalBufferSize: 0, maxResourceBufferSize: 0, maxPostDataSize: 1 }, sessionId),
      cdp.send('Emulation.setUserAgentOverride', { userAgent: fetch.userAgent, acceptLanguage: language }, sessionId),
      cdp.send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false }, sessionId),
      isScriptEnabled || cdp.send('Emulation.setScriptExecutionDisabled', { value: true }, sessionId),
      cdp.send('Emulation.setEmulatedMedia', { features: [colorScheme] }, sessionId),
      cdp.send('Page.addScriptToEvaluateOnNewDocument', { source }, sessionId),
    ]);
    return { requests, frames: new FrameScheduler(this.#chromium, sessionId) };
  }

  async #waitUntilStable(requests: RequestMonitor, frames: FrameScheduler, waitUntil: number): Promise<void> {
    const { staticTitle, screenshot } = this.#request;
    let change = { fingerprint: '', at: performance.now() };
    let isFrameNeeded = false;
    while (performance.now() < waitUntil && !this.#frameUrl.startsWith('chrome-error:')) {
      if (!isFrameNeeded) await withTimeout(MAX_REQUEST_WAIT_MS, requests.waitForIdle(), undefined);
      await sleep(getPollDelayMs(performance.now() - Math.max(change.at, requests.lastFinishedAt)));
      // The requests that a frame causes are reported before any later snapshot.
      const polledAt = performance.now();
      const snapshot = await this.#readSnapshot();
      if (requests.isNavigating) continue;
      if (!snapshot) {
        frames.requestFrame(false);
        continue;
      }
      if (snapshot.fingerprint !== change.fingerprint) change = { ...snapshot, at: performance.now() };
      const measureSince = (start: number) => ({
        ms: Math.max(0, performance.now() - start),
        frameCount: frames.countFramesBetween(start, polledAt),
      });
      const periods = { unchanged: measureSince(change.at), networkIdle: measureSince(requests.idleSince) };
      const state = { snapshot, staticTitle, isScreenshot: Boolean(screenshot), ...periods };
      if (isStable(state)) return;
      const shouldDraw = needsRendering(state);
      if (shouldDraw && this.#isRenderingSuspended) this.#resumeRendering();
      // A page's first frame sets up its compositor, which many pages never need.
      isFrameNeeded = shouldDraw || snapshot.isFrameRequested;
      if (isFrameNeeded) frames.requestFrame(shouldDraw);
    }
  }

  #resumeRendering(): void {
    this.#isRenderingSuspended = false;
    this.#cdp.post('Runtime.evaluate', { expression: RESUME_RENDERING }, this.#sessionId);
  }

  /** Undefined if a navigation replaced the document meanwhile, or the page has broken the script. */
  async #readSnapshot() {
    try {
      return snapshotSchema.parse(JSON.parse(await this.#evaluate(READ_SNAPSHOT)));
    } catch (error) {
      if (!this.#chromium.isAlive) throw error;
      return undefined;
    }
  }

  async #evaluate(expression: string): Promise<string> {
    const { result } = await this.#cdp.send('Runtime.evaluate', { expression }, this.#sessionId);
    if (typeof result.value !== 'string') throw createError("The page's DOM could not be read.");
    return result.value;
  }

  #assertLoaded({ navigation }: RequestMonitor): void {
    const url = URL.parse(navigation?.url ?? '');
    if (!url || !/^https?:/.test(this.#frameUrl)) {
      const message = `The browser could not load the page (${navigation?.errorText ?? 'not an http or https URL'}).`;
      throw (url && this.#proxy.getError(url)) ?? createError(message);
    }
    const status = navigation?.status ?? 0;
    if (status >= 400) throw new CardError('http_error', `${url.host} responded to the browser with status ${status}.`);
  }

  async #captureScreenshot(frames: FrameScheduler): Promise<Uint8Array | null> {
    if (!this.#request.screenshot) return null;
    await this.#evaluate(createAddStyleScript(getConsentCss(this.#frameUrl)));
    return captureScreenshot(frames, this.#request.screenshot.format);
  }
}
