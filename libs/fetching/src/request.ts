import type {
  ImageError,
  Lane,
  PageDetails,
  PageSnapshot,
  RenderOptions,
  Preview,
  SourceOrigins,
  Timings,
} from '#contracts';

export interface FetchRequest {
  url: string;
  /** `url` as the caller wrote it, from `toRequestUrl`. Its path and query are sent instead of those of `url`. */
  requestUrl?: string | undefined;
  /** Selects the entry of `LINKCARD_HOST_HEADERS`. */
  client?: string | undefined;
  /** Hosts that no request may go to, each with its subdomains. */
  blockedHosts?: string[] | undefined;
  language: string;
  layout: RenderOptions['layout'];
  /** Without a lane, a fetch waits for its permits indefinitely and is never deferred. */
  lane?: Lane;
  wasPreempted?: boolean;
  /** No caller waits, so the fetch is deferred during an outage of its host, with or without a lane. */
  isBackground?: boolean | undefined;
  /** It was deferred as `timed_out` before. */
  hasTimedOut?: boolean | undefined;
  /** A caller waits and web can complete the card later, so a slow body or icon is not waited for. */
  canBePartial?: boolean;
  /** Adds `pageDetails.explanation` to the result. */
  isInspection?: boolean | undefined;
  /** The stored page. It replaces the download of `url`. */
  page?: PageSnapshot | undefined;
  /** The page as a browser has rendered it. It replaces the download of `url`. */
  document?: { url: string; html: string };
}

export interface FetchHooks {
  /** Once aborted, a fetch with a lane that has not started is deferred. */
  draining?: AbortSignal;
  /** Called when the fetch is queued for its host and has released its socket permit. */
  onHostWait?: () => void;
  onStart?: (hostWaitMs: number) => void;
  /** Replaces the recording of the stage's duration as a metric. */
  onStageEnd?: (stage: 'page' | 'picture', durationMs: number) => void;
  /** Called before a fetch rejects, with the URLs of the page's redirect chain after the first. */
  onError?: (redirects: string[]) => void;
  /** Called when `fetchImage` has its file, with the URLs of the redirect chain after the first. */
  onImage?: (redirects: string[]) => void;
  /** The page has been read, and its image may still be loading. Not called for a stored page. */
  onPreview?: (page: FetchedPage) => void;
}

export type FetchedPage = Pick<FetchResult, 'preview' | 'pageDetails' | 'needsJavaScript' | 'isFile' | 'timings'>;

export interface FetchResult {
  preview: Preview;
  /** Unset for a stored page. */
  pageDetails?: PageDetails | undefined;
  sourceImage: Uint8Array | null;
  icon: Uint8Array | null;
  /** The icon was still loading when the fetch returned. */
  isIconPending?: boolean;
  sourceOrigins?: SourceOrigins | undefined;
  /** The page declares an image, and no candidate could be loaded. */
  pictureFailed: boolean;
  /** The cause of `pictureFailed`. */
  imageError?: ImageError | undefined;
  /** The HTML gives no usable preview, and its scripts may add one. */
  needsJavaScript: boolean;
  /** The link is to a file, not to an HTML page. */
  isFile: boolean;
  timings: Timings;
}
