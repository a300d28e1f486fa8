import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DatabaseSync, type SQLTagStore } from 'node:sqlite';
import { CommandError } from '../errors.ts';
import { replaceFile } from '../files.ts';
import { type ManifestEntry, entrySchema } from './manifest-entry.ts';
import { readManifest, writeManifest } from './manifest.ts';

const SQLITE_BUSY = 5;

const getLookupKey = ({ url, image }: ManifestEntry) => url ?? image?.file ?? null;

/**
 * During a run the manifest's entries are in a SQLite journal, which keeps memory constant, survives `kill -9`
 * and locks out a second run. A finished run leaves only the images and the manifest.
 */
export class OutputDirectory {
  readonly #manifestPath: string;
  readonly #path: string;
  readonly #workDirectory: string;
  readonly #journal: DatabaseSync;
  readonly #sql: SQLTagStore;
  readonly #isResumed: boolean;
  #draftCount = 0;

  private constructor(path: string) {
    this.#path = path;
    this.#workDirectory = join(path, '.linkcard');
    this.#manifestPath = join(path, 'manifest.json');
    this.#isResumed = existsSync(this.#workDirectory);
    mkdirSync(this.#workDirectory, { recursive: true });
    this.#journal = openJournal(join(this.#workDirectory, 'journal.db'), path);
    this.#sql = this.#journal.createTagStore();
    for (const name of readdirSync(this.#workDirectory))
      if (name.endsWith('.draft')) rmSync(join(this.#workDirectory, name));
  }

  /** Opens the directory for `task`, and writes the manifest however it ends. If it rejects, the journal stays. */
  static async use(path: string, task: (directory: OutputDirectory) => Promise<void>): Promise<void> {
    const directory = new OutputDirectory(path);
    await directory.#loadManifest().catch((error: unknown) => {
      directory.#close(directory.#isResumed);
      throw error;
    });
    let isFinished = false;
    try {
      await task(directory);
      isFinished = true;
    } finally {
      const temporaryPath = join(directory.#workDirectory, 'manifest.draft');
      await writeManifest(directory.#manifestPath, temporaryPath, () => directory.#getSortedEntries());
      directory.#close(!isFinished);
    }
  }

  /** The ready entries of a URL under any spelling, newest first. An entry without a URL is found by its file name. */
  findReadyEntries(urlOrFile: string): { entry: ManifestEntry; refreshed: boolean }[] {
    return this.#sql.all`select json, refreshed from entries where url = ${urlOrFile} order by rowid desc`
      .map((row) => ({ entry: JSON.parse(row.json as string) as ManifestEntry, refreshed: row.refreshed === 1 }))
      .filter(({ entry }) => this.#isReady(entry));
  }

  hasReadyEntry(input: string): boolean {
    const row = this.#sql.get`select json from entries where input = ${input}`;
    return row !== undefined && this.#isReady(JSON.parse(row.json as string) as ManifestEntry);
  }

  /** `refreshed` marks what an interrupted `--refresh` need not fetch again. */
  record(input: string, entry: ManifestEntry, refreshed: boolean): void {
    // Parsing puts the keys in the schema's order, whichever source made the entry.
    const json = JSON.stringify(entrySchema.parse(entry));
    this.#sql.run`replace into entries values (${input}, ${getLookupKey(entry)}, ${json}, ${Number(refreshed)})`;
  }

  /** Returns false, and leaves the file untouched, if it already has these bytes. */
  async saveImage(file: string, bytes: Uint8Array): Promise<boolean> {
    const path = join(this.#path, file);
    if (this.#hasFile(file) && (await readFile(path)).equals(bytes)) return false;
    await replaceFile(path, join(this.#workDirectory, `${this.#draftCount++}.draft`), bytes);
    return true;
  }

  async #loadManifest(): Promise<void> {
    this.#journal.exec('begin');
    // An entry that is already in the journal is newer than the manifest's.
    await readManifest(this.#manifestPath, (input, entry) => {
      this.#sql
        .run`insert or ignore into entries values (${input}, ${getLookupKey(entry)}, ${JSON.stringify(entry)}, 0)`;
    });
    this.#journal.exec('commit');
  }

  *#getSortedEntries(): Generator<[string, string]> {
    for (const row of this.#sql.iterate`select input, json from entries order by input`) {
      yield [row.input as string, row.json as string];
    }
  }

  #isReady(entry: ManifestEntry): boolean {
    const renditions = [entry, ...Object.values(entry.renditions ?? {})];
    return entry.status === 'ready' && renditions.every(({ image }) => !image || this.#hasFile(image.file));
  }

  /** A power failure can leave an empty file. */
  #hasFile(file: string): boolean {
    return Boolean(statSync(join(this.#path, file), { throwIfNoEntry: false })?.size);
  }

  #close(keepJournal: boolean): void {
    this.#journal.close();
    if (!keepJournal) rmSync(this.#workDirectory, { recursive: true });
  }
}

function openJournal(file: string, directory: string): DatabaseSync {
  const journal = new DatabaseSync(file);
  try {
    journal.exec(`
      pragma locking_mode = exclusive;
      pragma journal_mode = wal;
      pragma synchronous = normal;
      begin exclusive;
      create table if not exists entries (input text primary key, url text, json text, refreshed integer);
      create index if not exists entries_by_url on entries (url);
      commit;
    `);
  } catch (error) {
    const isBusy = (error as { errcode?: number }).errcode === SQLITE_BUSY;
    throw new CommandError(
      isBusy ? `Another batch is writing to ${directory}.` : `${file}: ${(error as Error).message}`,
    );
  }
  return journal;
}
