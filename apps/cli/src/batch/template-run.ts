import { isDeepStrictEqual } from 'node:util';
import { InvalidUrlError } from '#contracts';
import { OptionError } from '#sdk';
import { getCardFileName } from '../files.ts';
import { type BatchCounts, type BatchResult, createCounts } from './batch-result.ts';
import { createFailedEntry, type ManifestOptions } from './manifest-entry.ts';
import { OutputDirectory } from './output-directory.ts';
import type { Progress } from './progress.ts';
import type { TemplateRow } from './template-rows.ts';

/** One row to render. */
export interface TemplateTask<Input> {
  url: string | null;
  look: ManifestOptions;
  input: Input;
}

/** Renders rows locally or on a server. */
export interface RowRenderer<Input> {
  createTask(row: TemplateRow): TemplateTask<Input>;
  /** Calls each job's `saveResult` once. It ends early only by rejecting, and after every call has ended. */
  renderAll(jobs: RowJob<Input>[], signal: AbortSignal): Promise<void>;
}

interface RowJob<Input> {
  input: Input;
  saveResult(result: BatchResult): Promise<void>;
}

/** Updates an output directory with one template image for each row. */
export class TemplateRun<Input = unknown> {
  readonly counts: BatchCounts = createCounts();
  private readonly keys = new Set<string>();

  constructor(
    private readonly plan: { out: string; refresh: boolean; rows: TemplateRow[] },
    private readonly renderer: RowRenderer<Input>,
    private readonly progress: Progress,
  ) {}

  run(signal: AbortSignal): Promise<void> {
    return OutputDirectory.use(this.plan.out, async (directory) => {
      this.progress.start(this.plan.rows.length);
      try {
        const jobs: RowJob<Input>[] = [];
        for (const row of this.plan.rows) {
          const planned = this.planRow(directory, row);
          if (typeof planned === 'string') this.countRow(planned);
          else jobs.push(planned);
        }
        await this.renderer.renderAll(jobs, signal);
      } finally {
        this.progress.stop();
      }
    });
  }

  private countRow(name: keyof BatchCounts): void {
    this.counts[name]++;
    this.progress.advance();
  }

  private report(row: TemplateRow, message: string): void {
    this.progress.note(`${row.location}: ${message}`);
  }

  private planRow(directory: OutputDirectory, row: TemplateRow): RowJob<Input> | 'badRows' | 'unchanged' {
    let task: TemplateTask<Input>;
    try {
      if (row.problem) throw new OptionError(row.problem);
      if (this.keys.has(row.key)) throw new OptionError(`An earlier row has the same manifest key, "${row.key}".`);
      this.keys.add(row.key);
      task = this.renderer.createTask(row);
    } catch (error) {
      if (!(error instanceof OptionError || error instanceof InvalidUrlError)) throw error;
      this.report(row, `bad row: ${error.message}`);
      return 'badRows';
    }

    // A row number changes when a row is inserted above it, so it is not part of the file name.
    const name = task.url ?? (/^\d+$/.test(row.key) ? '' : row.key);
    const file = getCardFileName(name, task.look);
    const existing = directory
      .findReadyEntries(task.url ?? file)
      .find(({ entry }) => isDeepStrictEqual(entry.look, task.look));
    if (existing && !existing.entry.pictureFailed && (existing.refreshed || !this.plan.refresh)) {
      directory.record(row.key, existing.entry, existing.refreshed);
      return 'unchanged';
    }
    const saveResult = async (result: BatchResult) =>
      this.countRow(await this.saveResult(directory, row, { ...task, file }, result));
    return { input: task.input, saveResult };
  }

  private async saveResult(
    directory: OutputDirectory,
    row: TemplateRow,
    { url, look, file }: TemplateTask<Input> & { file: string },
    result: BatchResult,
  ): Promise<keyof BatchCounts> {
    if ('error' in result) {
      const isKept = directory.hasReadyEntry(row.key);
      this.report(row, `${result.error.code}: ${result.error.message}${isKept ? ' Its earlier card is kept.' : ''}`);
      if (!isKept) directory.record(row.key, createFailedEntry(url, look, result.error), false);
      return isKept ? 'kept' : 'failed';
    }
    const { preview, images, pictureFailed, imageError } = result;
    const { bytes, width, height } = images[0]!;
    const isChanged = await directory.saveImage(file, bytes);
    if (imageError) this.report(row, imageError.message);
    const entry = {
      url,
      look,
      image: { file, width, height },
      pictureFailed,
      preview,
      ...(imageError && { imageError }),
    };
    directory.record(row.key, { ...entry, status: 'ready', error: null }, this.plan.refresh);
    return isChanged ? 'made' : 'unchanged';
  }
}
