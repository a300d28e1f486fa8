import { hash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding, normalizeEncoding } from '@exodus/bytes/encoding-lite.js';
import { FILE_EXTENSIONS, type Format } from '#contracts';
import { UsageError } from './errors.ts';

export const MARKDOWN_EXTENSION = /\.(md|mdx|markdown)$/i;
export const TABLE_EXTENSION = /\.[ct]sv$/i;
export const TEMPLATE_EXTENSION = /\.(html?|liquid)$/i;

const getStats = (path: string) => (existsSync(path) ? statSync(path) : undefined);
export const isFile = (path: string) => Boolean(getStats(path)?.isFile());
export const isDirectory = (path: string) => Boolean(getStats(path)?.isDirectory());

/** Opens a file, or standard input for `-`. Decompresses a `.gz` file, such as a sitemap. */
export function openInput(path: string): Readable {
  if (path === '-') return process.stdin;
  if (!existsSync(path)) throw new UsageError(`${path}: no such file.`);
  if (isDirectory(path)) throw new UsageError(`${path}: expected a file, but this is a directory.`);
  return /\.gz$/i.test(path) ? pipeline(createReadStream(path), createGunzip(), () => {}) : createReadStream(path);
}

export function assertEncoding(encoding: string | undefined): void {
  if (encoding === undefined || normalizeEncoding(encoding)) return;
  throw new UsageError('--encoding: must be a name such as utf-8, utf-16le, windows-1252 or euc-kr');
}

/** Decodes by the byte-order mark, else as `encoding`. */
export function readTextFile(path: string, encoding = 'utf-8'): string {
  assertEncoding(encoding);
  const bytes = readFileSync(path);
  return new TextDecoder(getBOMEncoding(bytes) ?? encoding).decode(bytes);
}

/** Reads a template or its data, where a replacement character would silently drop a letter from the image. */
export function readUnicodeFile(path: string): string {
  const text = readTextFile(path);
  if (/[\0\uFFFD]/.test(text)) throw new UsageError(`${path}: the file is in another encoding. Save it as UTF-8.`);
  return text;
}

export const hashJson = (value: unknown) => hash('sha256', JSON.stringify(value)).slice(0, 16);

/**
 * A stable name for a URL and its options, such as `example-com-about-3f2a9c1b7d04e5a6.jpg`. It is lower-case ASCII,
 * which is valid in every file system and URL, and omits the query, which may contain a secret.
 */
export function getCardFileName(url: string | null, renderOptions: { format?: Format }): string {
  const { hostname, pathname } = URL.parse(url ?? '') ?? { hostname: '', pathname: url ?? '' };
  const words = `${hostname.replace(/^www\./, '')}/${pathname.replace(/%[\dA-F]{2}/g, '-')}`.toLowerCase();
  const slug = (words.match(/[a-z\d]+/g) ?? ['card']).join('-').slice(0, 60).replace(/-$/, '');
  const digest = hashJson([url, Object.entries(renderOptions).sort()]);
  return `${slug}-${digest}.${FILE_EXTENSIONS[renderOptions.format ?? 'jpeg']}`;
}

/** Replaces `path` atomically, through `temporaryPath`. */
export async function replaceFile(path: string, temporaryPath: string, content: Uint8Array): Promise<void> {
  try {
    await writeFile(temporaryPath, content);
    await rename(temporaryPath, path);
  } catch (error) {
    await rm(temporaryPath, { force: true });
    throw error;
  }
}
