import type { Snapshot } from './page-scripts.ts';

interface Period {
  ms: number;
  frameCount: number;
}

export interface PageState {
  snapshot: Snapshot;
  /** The title that the HTML gave before any script ran. */
  staticTitle: string | null;
  /** Since the metadata last changed. */
  unchanged: Period;
  /** Since a request that could change the result was last pending. Empty while one is. */
  networkIdle: Period;
  isScreenshot: boolean;
}

/** How long the metadata must be unchanged: `idleMs` if no request is pending, and `maxMs` in any case. */
const WAITS = {
  /** A script has set every tag, and the page displays that title. */
  confirmed: { idleMs: 20, maxMs: 40 },
  /** The tags may still be the site's generic ones, and a slow API call may replace them. */
  tagged: { idleMs: 300, maxMs: 5000 },
  partial: { idleMs: 1000, maxMs: 5000 },
  /** A timer may be all that the page is waiting for. */
  empty: { idleMs: 3000, maxMs: Infinity },
  /** A screenshot also waits for images and fonts, which do not change the metadata. */
  confirmedScreenshot: { idleMs: 60, maxMs: 5000 },
};

/**
 * A wait also lasts this many frames, because effects run and lazy images start to load only in a frame. On a busy
 * machine, or on a page that is slow to draw, one frame can outlast the wait.
 */
const MIN_FRAME_COUNTS = { idle: 2, max: 4 };

/** Well below every wait that a page without confirmed tags gets. */
const RENDER_AFTER_MS = 120;

function classify({ snapshot, staticTitle, isScreenshot }: PageState): keyof typeof WAITS {
  const { title, heading, hasDescription, hasImage, hasContent } = snapshot;
  const isTitleNew = title !== '' && title !== staticTitle;
  const isTitleDisplayed = heading !== '' && title.includes(heading) && !staticTitle?.includes(heading);
  if (isTitleNew && isTitleDisplayed && hasDescription && hasImage) {
    return isScreenshot ? 'confirmedScreenshot' : 'confirmed';
  }
  if (hasContent && isScreenshot) return 'tagged';
  if (isTitleNew && (hasDescription || hasImage) && hasContent) return 'tagged';
  return hasContent || (isTitleNew && (hasDescription || hasImage)) ? 'partial' : 'empty';
}

/** `quietMs` is the time since the metadata changed or a request ended, which is when the next change is likeliest. */
export function getPollDelayMs(quietMs: number): number {
  return Math.min(100, 20 + quietMs / 4);
}

/** Whether the page may be waiting for a drawn frame, as a visibility check, `decode()` or a view transition does. */
export function needsRendering({ isScreenshot, unchanged, networkIdle }: PageState): boolean {
  return unchanged.ms >= RENDER_AFTER_MS || (isScreenshot && networkIdle.ms > 0);
}

/** Whether to stop waiting. The more complete the metadata is, the less a pending request counts. */
export function isStable(state: PageState): boolean {
  const kind = classify(state);
  const { idleMs, maxMs } = WAITS[kind];
  const { snapshot, unchanged, networkIdle } = state;
  const needsFrames = kind !== 'confirmed' || snapshot.isFrameRequested;
  const hasLasted = (period: Period, ms: number, frameCount: number) =>
    period.ms >= ms && (!needsFrames || period.frameCount >= frameCount);
  // A page that polls is never idle for long, so the network needs only a gap.
  const isIdle = unchanged.ms >= idleMs && hasLasted(networkIdle, Math.min(idleMs, 300), MIN_FRAME_COUNTS.idle);
  return snapshot.isParsed && (isIdle || hasLasted(unchanged, maxMs, MIN_FRAME_COUNTS.max));
}
