import type { Protocol } from 'devtools-protocol';
import type { CdpConnection } from '../chromium/cdp-connection.ts';

type ResourceType = Protocol.Network.ResourceType;

const DATA_TYPES: ResourceType[] = ['Document', 'Script', 'XHR', 'Fetch', 'Stylesheet'];
const VISUAL_TYPES: ResourceType[] = ['Image', 'Font'];

/** Filters and counts all of Chromium's requests, and tracks those of the page that could change the result. */
export class RequestMonitor {
  requestCount = 0;
  /** The main frame's last navigation. `status` or `errorText` is set once it has one. */
  navigation: { requestId: string; url: string; status?: number; errorText?: string } | undefined;
  lastFinishedAt = performance.now();
  readonly #pending = new Set<string>();
  #onIdle = () => {};

  constructor(cdp: CdpConnection, frameId: string, options: { isScreenshot: boolean; maxRequests: number }) {
    const awaitedTypes = new Set(options.isScreenshot ? [...DATA_TYPES, ...VISUAL_TYPES] : DATA_TYPES);
    const blockedTypes = new Set<ResourceType>(['Media', ...(options.isScreenshot ? [] : VISUAL_TYPES)]);
    cdp.on('Fetch.requestPaused', ({ requestId, request, resourceType }) => {
      const isAllowed =
        /^https?:/.test(request.url) && !blockedTypes.has(resourceType) && ++this.requestCount <= options.maxRequests;
      if (isAllowed) cdp.post('Fetch.continueRequest', { requestId });
      else cdp.post('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    });
    cdp.on('Network.requestWillBeSent', ({ requestId, request, type, frameId: requestFrameId, loaderId }) => {
      if (type === 'Document' && requestFrameId === frameId) {
        this.#pending.clear();
        this.navigation = { requestId, url: request.url };
      } else if (requestFrameId !== frameId || !loaderId) {
        // A request of another frame or of a worker may finish in a session that is not observed.
        return;
      }
      if (type && awaitedTypes.has(type)) this.#pending.add(requestId);
    });
    cdp.on('Network.responseReceived', ({ requestId, response }) => {
      if (requestId === this.navigation?.requestId) this.navigation.status = response.status;
      // An event stream stays open for as long as the page does.
      if (response.mimeType === 'text/event-stream') this.#finish(requestId);
    });
    cdp.on('Network.loadingFinished', ({ requestId }) => this.#finish(requestId));
    cdp.on('Network.loadingFailed', ({ requestId, errorText }) => {
      if (requestId === this.navigation?.requestId) this.navigation.errorText = errorText;
      this.#finish(requestId);
    });
  }

  /** Infinity while a request is pending. */
  get idleSince(): number {
    return this.#pending.size > 0 ? Infinity : this.lastFinishedAt;
  }

  /** Only the latest call is resolved. */
  async waitForIdle(): Promise<void> {
    if (this.#pending.size > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  /** Whether the main frame is waiting for the response to a navigation. */
  get isNavigating(): boolean {
    return !this.navigation?.status && !this.navigation?.errorText;
  }

  #finish(requestId: string): void {
    if (this.#pending.delete(requestId)) this.lastFinishedAt = performance.now();
    if (this.#pending.size === 0) this.#onIdle();
  }
}
