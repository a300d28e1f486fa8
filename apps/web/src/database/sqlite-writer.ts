import { statfsSync, statSync } from 'node:fs';
import { DiskReserve } from './disk-reserve.ts';
import { isDiskFullError, SqliteConnection, type Statement } from './sqlite-connection.ts';
import { getDatabasePath, getReservePath } from './sqlite-files.ts';

const MAX_DELETION_BYTES = 16 * 2 ** 20;
const MAX_DISK_FRACTION = 1 / 8;
/** For the WAL's index and headers. */
const OVERHEAD_BYTES = 128 * 1024;
const MAX_PAGE_COUNT = 0xfffffffe;

/**
 * The connection that writes. A deletion needs disk space too, for its WAL frames and for the checkpoint before it,
 * so a write is accepted only while a reserve file holds that much.
 */
export class SqliteWriter extends SqliteConnection {
  private readonly reserve: DiskReserve;
  private readonly pageSize: number;
  private readonly maxDeletionBytes: number;

  constructor(directory: string) {
    super(getDatabasePath(directory));
    const { blocks, bsize } = statfsSync(directory);
    this.maxDeletionBytes = Math.min(MAX_DELETION_BYTES, blocks * bsize * MAX_DISK_FRACTION);
    this.pageSize = this.readPragma('page_size');
    this.reserve = new DiskReserve(getReservePath(directory));
  }

  /** Runs `statements` as one transaction. On a full disk, a deletion or a write that fits in free pages succeeds. */
  write(statements: Statement[], isDeletion: boolean, isRetry = false): unknown[] {
    try {
      this.growReserve(statements);
      return this.runAtomically(statements);
    } catch (error) {
      if (!isDiskFullError(error)) throw error;
      const hadWal = this.hasWal();
      const isWalEmpty = !hadWal || this.truncateWal();
      if (hadWal && isWalEmpty && !isRetry) return this.write(statements, isDeletion, true);
      if (!isDeletion && !(isWalEmpty && this.readPragma('freelist_count') > 0)) throw error;
    }
    this.reserve.release();
    try {
      // SQLite raises this value to the current page count.
      if (!isDeletion) this.database.exec('pragma max_page_count = 1');
      return this.runAtomically(statements);
    } finally {
      this.database.exec(`pragma max_page_count = ${MAX_PAGE_COUNT}`);
      this.truncateWal();
    }
  }

  /** Checkpoints the WAL and empties its file. Returns false at once if a reader uses it or the disk is too full. */
  truncateWal(): boolean {
    const tryCheckpoint = () => ignoreDiskFull(() => this.checkpoint('truncate'));
    let isTruncated = tryCheckpoint();
    if (isTruncated === undefined) {
      this.reserve.release();
      isTruncated = tryCheckpoint();
    }
    ignoreDiskFull(() => this.growReserve([]));
    return isTruncated === true;
  }

  private growReserve(statements: Statement[]): void {
    let databaseBytes = this.readPragma('page_count') * this.pageSize;
    for (const { parameters } of statements) {
      for (const value of parameters) databaseBytes += (value as string | Uint8Array | null)?.length ?? 0;
    }
    const checkpointBytes = Math.max(0, databaseBytes - statSync(this.path).size);
    this.reserve.growTo(OVERHEAD_BYTES + checkpointBytes + Math.min(databaseBytes, this.maxDeletionBytes));
  }

  private hasWal(): boolean {
    return Boolean(statSync(`${this.path}-wal`, { throwIfNoEntry: false })?.size);
  }

  private readPragma(name: string): number {
    const [row] = this.run({ sql: `pragma ${name}`, parameters: [] }) as Record<string, number>[];
    return row![name]!;
  }
}

function ignoreDiskFull<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (isDiskFullError(error)) return undefined;
    throw error;
  }
}
