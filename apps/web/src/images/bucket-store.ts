import { Injectable } from '@nestjs/common';
import { AwsClient } from 'aws4fetch';
import { splitIntoChunks } from '#async';
import { type EncodedImage, FILE_EXTENSIONS } from '#contracts';
import { log } from '#telemetry';
import { WebSettings } from '../settings.ts';
import { Database, DatabaseError } from '../database/database.ts';
import { createId } from '../database/random-id.ts';

const TIMEOUT_MS = 3000;
/** After a failed upload, images go to the database for this long, so that a dead bucket slows no card. */
const UPLOAD_BACKOFF_MS = 30_000;
/** Far longer than it takes to store a result. */
const ORPHAN_GRACE_MS = 3_600_000;
const DELETE_CONCURRENCY = 32;

/** The S3 bucket. Every object is referenced by an image or listed in `stray_objects`, so a crash leaks none. */
@Injectable()
export class BucketStore {
  private readonly client: AwsClient | undefined;
  private backoffUntil = 0;

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
  ) {
    this.client = settings.bucket && new AwsClient({ ...settings.bucket, service: 's3', retries: 0 });
  }

  get enabled(): boolean {
    return this.client !== undefined;
  }

  /** Returns the new object's key, or undefined if the upload failed. */
  async upload({ hash, format, bytes }: Pick<EncodedImage, 'hash' | 'format' | 'bytes'>): Promise<string | undefined> {
    if (Date.now() < this.backoffUntil) return undefined;
    // Unique, so that the deletion of an image cannot remove a later upload of the same bytes.
    const key = `${hash}-${createId().slice(-8)}.${FILE_EXTENSIONS[format]}`;
    const orphan = { object_key: key, due_at: Date.now() + ORPHAN_GRACE_MS };
    await this.database.write(this.database.sql.insertInto('stray_objects').values(orphan));
    try {
      await this.sendRequest(key, {
        method: 'PUT',
        body: Buffer.from(bytes),
        headers: { 'content-type': `image/${format}` },
      });
      return key;
    } catch (error) {
      if (Date.now() >= this.backoffUntil)
        log.warn({ reason: (error as Error).message }, 'storing images in the database');
      this.backoffUntil = Date.now() + UPLOAD_BACKOFF_MS;
      return undefined;
    }
  }

  download(key: string): Promise<Uint8Array> {
    return this.sendRequest(key, { method: 'GET' });
  }

  /** Deletes up to `maxCount` orphaned objects. Returns true if more may remain. */
  async deleteOrphans(maxCount: number): Promise<boolean> {
    if (!this.enabled) return false;
    const { sql } = this.database;
    const due = sql.selectFrom('stray_objects').select('object_key').where('due_at', '<=', Date.now());
    const orphans = await this.database.scan(due.orderBy('due_at').limit(maxCount));
    for (const chunk of splitIntoChunks(orphans, DELETE_CONCURRENCY)) {
      const keys = chunk.map((orphan) => orphan.object_key);
      await Promise.all(keys.map((key) => this.sendRequest(key, { method: 'DELETE' })));
      await this.database.write(sql.deleteFrom('stray_objects').where('object_key', 'in', keys));
    }
    return orphans.length === maxCount;
  }

  private async sendRequest(key: string, init: RequestInit): Promise<Uint8Array> {
    if (!this.client) throw new DatabaseError('An image is in a bucket, and LINKCARD_S3_URL is not set.');
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await this.client.fetch(this.settings.bucket!.url + key, { ...init, signal });
      const body = await response.bytes();
      if (response.ok || (init.method === 'DELETE' && response.status === 404)) return body;
      throw new Error(`status ${response.status}`);
    } catch (cause) {
      throw new DatabaseError(`The bucket failed a ${init.method}: ${(cause as Error).message}`, { cause });
    }
  }
}
