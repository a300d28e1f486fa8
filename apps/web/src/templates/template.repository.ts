import { hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { MIB } from '#config';
import type { TemplateSource } from '#contracts';
import { Database } from '../database/database.ts';
import { createId } from '../database/random-id.ts';
import type { TemplateFileRow } from '../database/tables.ts';

type Kind = TemplateFileRow['kind'];
export type FileInfo = Omit<TemplateFileRow, 'client' | 'kind' | 'hash' | 'bytes'>;

const INFO_COLUMNS = ['name', 'revision', 'content_type', 'size', 'width', 'height'] as const;

/** Stores templates and assets. Every request reads the current revision, so replicas need no invalidation. */
@Injectable()
export class TemplateRepository {
  private readonly bytesByRevision = new LRUCache<string, Uint8Array>({
    maxSize: 16 * MIB,
    sizeCalculation: (bytes) => bytes.length + 100,
  });

  constructor(private readonly database: Database) {}

  list(client: string, kind: Kind): Promise<FileInfo[]> {
    return this.database.read(this.selectFiles(client, kind).select(INFO_COLUMNS).orderBy('name'));
  }

  /** Returns undefined if there is no such file. */
  async find(client: string, kind: Kind, name: string): Promise<(FileInfo & { bytes: Uint8Array }) | undefined> {
    const [info] = await this.database.read(
      this.selectFiles(client, kind).select(INFO_COLUMNS).where('name', '=', name),
    );
    return info && this.load(client, kind, info);
  }

  /** Adds the bytes to `info`. Returns a newer revision if the file was replaced meanwhile. */
  async load(client: string, kind: Kind, info: FileInfo): Promise<(FileInfo & { bytes: Uint8Array }) | undefined> {
    const bytes = this.bytesByRevision.get(info.revision);
    if (bytes) return { ...info, bytes };
    const query = this.selectFiles(client, kind)
      .select([...INFO_COLUMNS, 'bytes'])
      .where('name', '=', info.name);
    const [file] = await this.database.read(query);
    if (file) this.bytesByRevision.set(file.revision, file.bytes);
    return file;
  }

  /** Keeps the revision if nothing changed, so that a repeated deployment renders nothing again. */
  async save(
    client: string,
    kind: Kind,
    name: string,
    bytes: Uint8Array,
    contentType: string,
    size?: Omit<TemplateSource, 'html'>,
  ) {
    const { width = null, height = null } = size ?? {};
    const content = {
      hash: `${hash('sha256', bytes)} ${width} ${height}`,
      revision: createId(),
      content_type: contentType,
      size: bytes.length,
      width,
      height,
      bytes,
    };
    await this.database.write(
      this.database.sql
        .insertInto('template_files')
        .values({ client, kind, name, ...content })
        .onConflict((conflict) =>
          conflict
            .columns(['client', 'kind', 'name'])
            .doUpdateSet(content)
            .where('template_files.hash', '!=', content.hash),
        ),
    );
  }

  async delete(client: string, kind: Kind, name: string): Promise<void> {
    const query = this.database.sql
      .deleteFrom('template_files')
      .where('client', '=', client)
      .where('kind', '=', kind)
      .where('name', '=', name);
    await this.database.transactDeletion((transaction) => Promise.resolve(transaction.write(query)));
    await this.database.truncateLog();
  }

  private selectFiles(client: string, kind: Kind) {
    return this.database.sql.selectFrom('template_files').where('client', '=', client).where('kind', '=', kind);
  }
}
