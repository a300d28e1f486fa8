import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { InvalidUrlError, normalizeUrl } from '#contracts';
import { UsageError } from '../errors.ts';
import { getCardFileName } from '../files.ts';
import { type BatchCounts, type BatchResult, type CardSource, createCounts } from './batch-result.ts';
import { JobQueue } from './job-queue.ts';
import type { Row } from './row.ts';
import { createFailedEntry, type ManifestEntry, type ManifestOptions } from './manifest-entry.ts';
import { OutputDirectory } from './output-directory.ts';
import type { Progress } from './progress.ts';

export interface BatchPlan {
  out: string;
  look: ManifestOptions;
  /** The options of each `--rendition`, by its name. */
  renditions: Map<string, ManifestOptions>;
  refresh: boolean;
  maxUrlLength: number;
  source: CardSource;
}

/** Updates an output directory with one card for each URL of a list. */
export class BatchRun {
  readonly counts = createCounts();
  private readonly jobs = new JobQueue();

  constructor(
    private readonly plan: BatchPlan,
    private readonly progress: Progress,
  ) {}

  /** Reads the whole list first, so that an unreadable list leaves the output directory unchanged. */
  async readRows(rows: AsyncIterable<Row>): Promise<void> {
    for await (const { line, text, problem } of rows) {
      try {
        if (problem) throw new InvalidUrlError(problem);
        this.jobs.addRow(text, normalizeUrl(text, this.plan.maxUrlLength), line);
      } catch (error) {
        if (!(error instanceof InvalidUrlError)) throw error;
        this.counts.badRows++;
        this.report(line, text, `bad row: ${error.message}`);
      }
    }
    if (this.jobs.isEmpty) throw new UsageError('The input contains no http or https URL.');
  }

  run(interruptSignal: AbortSignal): Promise<void> {
    return OutputDirectory.use(this.plan.out, async (directory) => {
      const ended = new AbortController();
      const signal = AbortSignal.any([interruptSignal, ended.signal]);
      try {
        const jobCount = await this.enqueueJobs(directory, signal);
        if (jobCount === 0) return;
        this.progress.start(jobCount);
        await this.plan.source(this.jobs, (url, result) => this.saveResult(directory, url, result, signal), signal);
      } finally {
        ended.abort();
        this.progress.stop();
        this.jobs.close();
      }
    });
  }

  private async enqueueJobs(directory: OutputDirectory, signal: AbortSignal): Promise<number> {
    let jobCount = 0;
    for (const url of this.jobs.getUrls()) {
      const card = directory.findReadyEntries(url).find(({ entry }) => this.hasSameOptions(entry));
      if (card && (this.plan.refresh ? card.refreshed : isComplete(card.entry))) {
        this.record(directory, url, card.entry, 'unchanged', card.refreshed);
      } else {
        this.jobs.addJob(url);
        jobCount++;
      }
      // Yields to the event loop, so that SIGINT is handled.
      if ((jobCount + this.counts.unchanged) % 1000 === 0) await setImmediate(undefined, { signal });
    }
    return jobCount;
  }

  private async saveResult(directory: OutputDirectory, url: string, result: BatchResult, signal: AbortSignal) {
    signal.throwIfAborted();
    const { look, renditions, refresh } = this.plan;
    const entries = directory.findReadyEntries(url).map(({ entry }) => entry);
    const sameOptionsEntry = entries.find((entry) => this.hasSameOptions(entry));
    const reportRows = (text: string) =>
      this.jobs.getRows(url).forEach(({ line, input }) => this.report(line, input, text));

    if ('error' in result) {
      const previous = sameOptionsEntry ?? entries[0];
      const suffix = previous
        ? ` Its earlier card is kept${sameOptionsEntry ? '' : ', with its earlier options'}.`
        : '';
      reportRows(`${result.error.code}: ${result.error.message}${suffix}`);
      const entry = previous ?? createFailedEntry(url, look, result.error);
      this.record(directory, url, entry, previous ? 'kept' : 'failed', false);
    } else if (result.pictureFailed && sameOptionsEntry && !isWorthReplacing(sameOptionsEntry, result, refresh)) {
      const { imageError } = result;
      reportRows(`The page's image could not be loaded. Its earlier card is kept. ${imageError?.message ?? ''}`.trim());
      // An earlier card that has its image gets no imageError.
      const entry =
        sameOptionsEntry.pictureFailed && imageError ? { ...sameOptionsEntry, imageError } : sameOptionsEntry;
      this.record(directory, url, entry, 'unchanged', refresh);
    } else {
      const { preview, images, pictureFailed, imageError, browserError } = result;
      const saveImage = async (look: ManifestOptions, index: number) => {
        const [image, file] = [images[index], getCardFileName(url, look)];
        if (image) await directory.saveImage(file, image.bytes);
        return { look, image: image ? { file, width: image.width, height: image.height } : null };
      };
      const [main, ...others] = await Promise.all([look, ...renditions.values()].map(saveImage));
      signal.throwIfAborted();
      if (pictureFailed)
        reportRows(`The page's image could not be loaded, so the card has none. ${imageError?.message ?? ''}`.trim());
      const entry: ManifestEntry = { url, status: 'ready', ...main!, pictureFailed, preview, error: null };
      if (imageError) entry.imageError = imageError;
      if (browserError) {
        entry.browserError = browserError;
        reportRows(`${browserError.code}: ${browserError.message}`);
      }
      if (renditions.size > 0)
        entry.renditions = Object.fromEntries(renditions.keys().map((name, index) => [name, others[index]!]));
      this.record(directory, url, entry, 'made', refresh);
    }
    this.progress.advance();
  }

  private record(
    directory: OutputDirectory,
    url: string,
    entry: ManifestEntry,
    counter: keyof BatchCounts,
    refreshed: boolean,
  ) {
    for (const { input } of this.jobs.getRows(url)) directory.record(input, entry, refreshed);
    this.counts[counter]++;
  }

  private hasSameOptions({ look, renditions }: ManifestEntry): boolean {
    const hasRendition = ([name, options]: [string, ManifestOptions]) =>
      isDeepStrictEqual(renditions?.[name]?.look, options);
    return isDeepStrictEqual(look, this.plan.look) && this.plan.renditions.entries().every(hasRendition);
  }

  /** Omits passwords and queries, because reports end up in build logs. */
  private report(line: number, text: string, message: string): void {
    const redacted = text
      .slice(0, 5000)
      .replace(/(^|\/\/)[^/\s]*:[^/\s]*@/, '$1…@')
      .replace(/\?.+/s, '?…');
    this.progress.note(`line ${line}: ${redacted.length > 100 ? `${redacted.slice(0, 99)}…` : redacted}: ${message}`);
  }
}

const isComplete = ({ pictureFailed, browserError }: ManifestEntry) => !pictureFailed && !browserError;

/** Whether a result whose image failed replaces `entry`. New text always does. */
function isWorthReplacing(
  entry: ManifestEntry,
  { preview }: Pick<ManifestEntry, 'preview'>,
  refresh: boolean,
): boolean {
  const hasNewText = (['title', 'description', 'siteName'] as const).some(
    (key) => entry.preview?.[key] !== preview?.[key],
  );
  return hasNewText || (refresh && entry.pictureFailed);
}
