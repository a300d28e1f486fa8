import { runConcurrently } from '#async';
import {
  type BatchInput,
  CardError,
  normalizeUrl,
  readRequestSettings,
  templateDataSchema,
  toRequestUrl,
} from '#contracts';
import { createLocalPipeline } from '#pipeline';
import { parseOptions, splitOptions, toTemplateJob } from '#sdk';
import type { BatchResult } from '../batch/batch-result.ts';
import { toManifestOptions } from '../batch/manifest-entry.ts';
import type { Progress } from '../batch/progress.ts';
import { ServerRun } from '../batch/server-source.ts';
import { readTemplateRows, type TemplateRow } from '../batch/template-rows.ts';
import { type RowRenderer, TemplateRun } from '../batch/template-run.ts';
import { UsageError } from '../errors.ts';
import { hashJson, isFile, TEMPLATE_EXTENSION } from '../files.ts';
import { readRenderFlags, toFlagName } from '../render-flags.ts';
import { createCliClient } from '../settings.ts';
import { readDataFlag, readTemplateFlags } from '../template-flags.ts';
import type { BatchFlags } from '../batch-flags.ts';

const DATA_SHAPE = { data: templateDataSchema.default({}) };
/** Enough to keep the template processes busy while some rows wait for a page or an image. */
const LOCAL_CONCURRENCY = 16;

export async function prepareTemplateRun(path: string, flags: BatchFlags, progress: Progress): Promise<TemplateRun> {
  const { out, server, refresh = false } = flags;
  const unusableFlags = ['column', 'rendition', ...(server ? ['assets', 'width', 'height'] : [])];
  const unusableFlag = unusableFlags.find((name) => name in flags);
  if (unusableFlag)
    throw new UsageError(`--${unusableFlag} has no effect with --template${server ? ' and --server' : ''}.`);
  const { language, maxUrlLength } = readRequestSettings(process.env);
  const { pageOptions, renderOptions } = splitOptions(readRenderFlags(flags), language);
  const { format } = renderOptions;
  const sharedData = parseOptions(DATA_SHAPE, { data: readDataFlag(flags.data) }, toFlagName).data;
  const getData = (row: TemplateRow) => {
    // An empty cell does not override --data.
    const fields = Object.entries(row.data).filter(([name, value]) => value !== null || !(name in sharedData));
    return parseOptions(DATA_SHAPE, { data: { ...sharedData, ...Object.fromEntries(fields) } }).data;
  };
  // A row's URL is often that of a post that is not published yet, so it is fetched only if its data is needed.
  const getUrl = ({ url, data }: TemplateRow, html: string | undefined) => {
    const needsPreview = html === undefined ? !data.title : /\{[{%][^}]*(?<![\w.])preview\b/.test(html);
    return url !== undefined && needsPreview ? normalizeUrl(url, maxUrlLength) : null;
  };

  async function createLocalRenderer(): Promise<RowRenderer<() => Promise<BatchResult>>> {
    const options = readTemplateFlags(flags);
    const pipeline = await createLocalPipeline(process.env);
    const { source } = toTemplateJob(options, toFlagName)!;
    const warnings = new Set<string>();
    const reportWarning = (warning: string) => {
      if (!warnings.has(warning)) progress.note(`linkcard: ${warning}`);
      warnings.add(warning);
    };
    const createTask = (row: TemplateRow) => {
      const template = toTemplateJob({ ...options, data: getData(row) })!;
      const url = getUrl(row, typeof options.template === 'string' ? undefined : source.html);
      const render = async () => {
        const card = await pipeline.createTemplateCard(
          { url, requestUrl: url ? toRequestUrl(row.url!) : undefined, ...pageOptions },
          template,
          format,
        );
        card.warnings.forEach(reportWarning);
        return { ...card, images: [card.image] };
      };
      return { url, look: toManifestOptions(renderOptions, pageOptions, { template }), input: render };
    };
    return {
      createTask,
      renderAll: (jobs, signal) =>
        runConcurrently(jobs, LOCAL_CONCURRENCY, async (job) => {
          signal.throwIfAborted();
          await job.saveResult(await job.input().catch(toFailedResult));
        }),
    };
  }

  async function createServerRenderer(server: string): Promise<RowRenderer<BatchInput>> {
    if (TEMPLATE_EXTENSION.test(flags.template!) && isFile(flags.template!)) {
      throw new UsageError('With --server, --template names a stored template. Store the file with linkcard upload.');
    }
    const client = createCliClient(server);
    const { html, builtIn, version } = await client.getTemplate(flags.template!);
    const request = { ...pageOptions, format, template: flags.template };
    return {
      createTask(row) {
        const data = getData(row);
        const url = getUrl(row, builtIn ? undefined : html);
        const look = { format, language: pageOptions.language, template: hashJson([version, { ...request, data }]) };
        return { url, look, input: { url: url === null ? undefined : row.url, data } };
      },
      renderAll(jobs, signal) {
        const queue = jobs.values().map((job) => ({ key: job, input: job.input }));
        return new ServerRun(
          client,
          { ...request, refresh, signal },
          (line) => progress.note(line),
          () => queue.next().value,
          (job, result) => job.saveResult(result),
        ).run();
      },
    };
  }

  const renderer: RowRenderer<unknown> = await (server === undefined
    ? createLocalRenderer()
    : createServerRenderer(server));
  const rows = await readTemplateRows(path, flags.encoding);
  if (rows.length === 0) throw new UsageError('The input contains no row of data, and no Markdown file.');
  return new TemplateRun({ out, refresh, rows }, renderer, progress);
}

function toFailedResult(error: unknown): BatchResult {
  if (error instanceof CardError) return { error: error.toJSON() };
  throw error;
}
