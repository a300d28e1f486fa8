import { createBackup, restoreBackup } from '../../../web/src/database/sqlite-backup.ts';
import { WebSettings } from '../../../web/src/settings.ts';
import { UsageError } from '../errors.ts';
import { print, warn } from '../terminal.ts';

export async function runBackup(path: string): Promise<void> {
  const counts = await createBackup(readDataDirectory(path, 'pg_dump'), path);
  print(`Wrote ${counts.cardCount} cards and ${counts.imageCount} images to ${path}.`);
  warnAboutBucket(counts.bucketImageCount);
}

export async function runRestore(path: string): Promise<void> {
  const dataDirectory = readDataDirectory(path, 'pg_restore');
  const { cardCount, imageCount, bucketImageCount, previousPath } = await restoreBackup(dataDirectory, path);
  print(`Restored ${cardCount} cards and ${imageCount} images to ${dataDirectory}.`);
  if (previousPath) print(`The previous store is now ${previousPath}. Delete it when you no longer need it.`);
  warnAboutBucket(bucketImageCount);
}

function readDataDirectory(path: string, postgresTool: string): string {
  if (path === '-') throw new UsageError('A backup must be a file, not standard input or output.');
  const { postgres, dataDir } = new WebSettings(process.env);
  if (!postgres) return dataDir;
  throw new UsageError(
    `LINKCARD_DATABASE_URL is set. For PostgreSQL, use ${postgresTool}: see docs/administration.md.`,
  );
}

function warnAboutBucket(imageCount: number): void {
  if (imageCount > 0)
    warn(`linkcard: ${imageCount} images are in the S3 bucket. Copy it too: see docs/administration.md.`);
}
