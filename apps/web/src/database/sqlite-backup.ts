import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdtemp, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { SqliteDatabase } from './sqlite-database.ts';
import { lockDataDirectory } from './data-directory.ts';
import { getDatabasePath } from './sqlite-files.ts';

/** A path argument is wrong. Nothing was changed. */
class BackupPathError extends Error {
  override readonly name = 'UsageError';
}

/** Writes a snapshot of the store in `dataDirectory` to `backupPath`. The service may keep writing meanwhile. */
export async function createBackup(dataDirectory: string, backupPath: string) {
  const databasePath = getDatabasePath(dataDirectory);
  if (!existsSync(databasePath)) throw new BackupPathError(`${databasePath} does not exist. Check LINKCARD_DATA_DIR.`);
  if (!existsSync(dirname(backupPath))) throw new BackupPathError(`${dirname(backupPath)}: no such directory.`);
  if (existsSync(backupPath)) await assertReplaceable(backupPath, databasePath);

  return withStagingDirectory(dirname(backupPath), async (stagingDirectory) => {
    const stagedPath = getDatabasePath(stagingDirectory);
    // One read transaction. It copies no free pages, and a concurrent write does not restart it.
    withConnection(databasePath, (database) => database.prepare('vacuum into ?').run(stagedPath));
    const counts = countRows(stagedPath);
    await commitFile(stagedPath, backupPath);
    return counts;
  });
}

/** Verifies and migrates a copy of `backupPath`, then makes it the store. An existing store moves to `previousPath`. */
export async function restoreBackup(dataDirectory: string, backupPath: string) {
  if (!existsSync(backupPath)) throw new BackupPathError(`${backupPath}: there is no such file.`);
  if (existsSync(`${backupPath}-wal`)) {
    throw new BackupPathError(
      `${backupPath} is incomplete without its -wal file. Use linkcard backup to copy a store.`,
    );
  }
  const lock = lockDataDirectory(dataDirectory);
  try {
    return await withStagingDirectory(dataDirectory, async (stagingDirectory) => {
      const stagedPath = getDatabasePath(stagingDirectory);
      await copyFile(backupPath, stagedPath);
      await chmod(stagedPath, 0o600);
      try {
        countRows(stagedPath);
        const [result] = withConnection(stagedPath, (database) => database.prepare('pragma integrity_check(1)').all());
        if (result!.integrity_check !== 'ok') throw new Error(String(result!.integrity_check));
        await (await SqliteDatabase.open(stagingDirectory)).close();
      } catch (error) {
        const reason = (error as Error).message.replace(/^LINKCARD_DATA_DIR: cannot be used: /, '');
        throw new Error(`${backupPath} cannot be restored: ${reason}`, { cause: error });
      }
      const counts = countRows(stagedPath);
      const previousPath = await moveAside(getDatabasePath(dataDirectory));
      await commitFile(stagedPath, getDatabasePath(dataDirectory));
      return { ...counts, previousPath };
    });
  } finally {
    lock.close();
  }
}

async function assertReplaceable(backupPath: string, databasePath: string): Promise<void> {
  const isLiveStore = (await realpath(backupPath)) === (await realpath(databasePath));
  if (isLiveStore || existsSync(`${backupPath}-wal`)) throw new BackupPathError(`${backupPath} is a store in use.`);
  const { size } = await stat(backupPath);
  try {
    // mktemp creates an empty file.
    if (size > 0) countRows(backupPath);
  } catch {
    throw new BackupPathError(`${backupPath} exists and is not a linkcard backup, so it is not replaced.`);
  }
}

/** Throws unless `path` is a linkcard store. */
function countRows(path: string) {
  return withConnection(path, (database) => {
    const count = (from: string) => database.prepare(`select count(*) as count from ${from}`).get()!.count as number;
    return {
      // A backup that is taken before an upgrade has format 1.
      cardCount: count(count('migrations') === 1 ? 'cards' : 'renditions'),
      imageCount: count('images'),
      bucketImageCount: count('images where object_key is not null'),
    };
  });
}

/** Renames a database with its WAL, which SQLite would otherwise apply to the restored file. */
async function moveAside(path: string): Promise<string | undefined> {
  const previousPath = `${path}.before-restore-${new Date().toISOString().replaceAll(/[-:]/g, '')}`;
  const suffixes = ['', '-wal'].filter((suffix) => existsSync(path + suffix));
  for (const suffix of suffixes) await rename(path + suffix, previousPath + suffix);
  await rm(`${path}-shm`, { force: true });
  return suffixes.includes('') ? previousPath : undefined;
}

/** Renames atomically and durably. The file holds URLs, so only its owner may read it. */
async function commitFile(stagedPath: string, path: string): Promise<void> {
  await chmod(stagedPath, 0o600);
  await syncPath(stagedPath, 'r+');
  await rename(stagedPath, path);
  // Windows cannot sync a directory.
  if (process.platform !== 'win32') await syncPath(dirname(path), 'r');
}

async function syncPath(path: string, flags: string): Promise<void> {
  const handle = await open(path, flags);
  await handle.sync().finally(() => handle.close());
}

function withConnection<T>(path: string, action: (database: DatabaseSync) => T): T {
  const database = new DatabaseSync(path, { timeout: 5000 });
  try {
    return action(database);
  } finally {
    database.close();
  }
}

async function withStagingDirectory<T>(parent: string, action: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(join(parent, '.linkcard-staging-'));
  return action(directory).finally(() => rm(directory, { recursive: true, force: true }));
}
