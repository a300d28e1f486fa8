import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { readRequestSettings } from '#contracts';
import { createLocalPipeline } from '#pipeline';
import { readRenderSettings } from '#rendering';
import { splitOptions } from '#sdk';
import type { BatchFlags } from '../batch-flags.ts';
import { BatchRun } from '../batch/batch-run.ts';
import { readList } from '../batch/list.ts';
import { createLocalSource } from '../batch/local-source.ts';
import { type ManifestOptions, toManifestOptions } from '../batch/manifest-entry.ts';
import { Progress } from '../batch/progress.ts';
import { createServerSource } from '../batch/server-source.ts';
import { EXIT_FAILED, UsageError } from '../errors.ts';
import { isDirectory, openInput } from '../files.ts';
import { readRenderFlags, readRenditionFlags } from '../render-flags.ts';
import { createCliClient } from '../settings.ts';
import { readTemplateFlags } from '../template-flags.ts';
import { print, warn } from '../terminal.ts';

export async function run(file: string, flags: BatchFlags): Promise<void> {
  const { out } = flags;
  if (!out || (existsSync(out) && !isDirectory(out))) throw new UsageError('--out: must name a directory');
  const progress = new Progress(process.stderr);
  const prepare =
    flags.template === undefined ? prepareLinkRun : (await import('./template-batch.ts')).prepareTemplateRun;
  const batch = await prepare(file, flags, progress);

  const interruptSignal = listenForInterrupt();
  try {
    await batch.run(interruptSignal);
  } catch (error) {
    const isInterrupt = error === interruptSignal.reason || (error as Error).name === 'AbortError';
    if (!interruptSignal.aborted || !isInterrupt) throw error;
    warn('linkcard: Interrupted. Run the same command to resume.');
    process.exitCode = 128 + constants.signals[interruptSignal.reason as NodeJS.Signals];
    return;
  }

  const { made, unchanged, kept, failed, badRows } = batch.counts;
  const counts = `${made} made, ${unchanged} unchanged, ${kept} kept, ${failed} failed, ${badRows} bad rows`;
  print(`${join(out, 'manifest.json')}: ${counts}`);
  // A template that renders no row at all is the author's mistake, and not a dead link.
  const isTemplateBroken = flags.template !== undefined && made + unchanged === 0;
  if ((flags.strict && kept + failed + badRows > 0) || isTemplateBroken) process.exitCode = EXIT_FAILED;
}

async function prepareLinkRun(file: string, flags: BatchFlags, progress: Progress): Promise<BatchRun> {
  const { out, column, encoding, server, refresh = false } = flags;
  readTemplateFlags(flags);
  const { language, maxUrlLength } = readRequestSettings(process.env);
  const { pageOptions, renderOptions } = splitOptions(readRenderFlags(flags), language);
  const renditions = readRenditionFlags(flags.rendition ?? []);
  const allRenderOptions = [renderOptions, ...renditions.values()];

  const style = server === undefined ? getCustomStyle() : {};
  const source =
    server === undefined
      ? createLocalSource(await createLocalPipeline(process.env), pageOptions, allRenderOptions)
      : createServerSource(createCliClient(server), { ...pageOptions, refresh }, allRenderOptions, (line) =>
          progress.note(line),
        );
  const look = toManifestOptions(renderOptions, pageOptions, style);
  const looks = new Map(
    renditions.entries().map(([name, options]) => [name, toManifestOptions(options, pageOptions, style)]),
  );
  const batch = new BatchRun({ out, look, renditions: looks, refresh, maxUrlLength, source }, progress);
  await batch.readRows(readList(openInput(file), { column, encoding, fileName: file }));
  return batch;
}

/** The rendering settings that differ from their defaults. They affect the image as the theme does. */
function getCustomStyle(): Pick<ManifestOptions, 'accent' | 'font'> {
  const { accent, font } = readRenderSettings(process.env);
  return {
    ...(accent !== readRenderSettings({}).accent && { accent }),
    ...(font && { font: hash('sha256', font).slice(0, 16) }),
  };
}

/** Ignores later signals: a terminal and npm each send one, and the manifest is being written by then. */
function listenForInterrupt(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => controller.abort(name));
  return controller.signal;
}
