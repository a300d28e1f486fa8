import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { JSONParser } from '@streamparser/json';
import { UsageError } from '../errors.ts';
import { type ManifestEntry, entrySchema } from './manifest-entry.ts';

/** Streams a manifest's entries, in any JSON formatting. Rejects a file that is not a linkcard manifest. */
export async function readManifest(
  path: string,
  onEntry: (input: string, entry: ManifestEntry) => void,
): Promise<void> {
  if (!existsSync(path)) return;
  const invalidManifestError = new UsageError(
    `${path} is damaged, or is not linkcard's. Move it away, or choose another --out.`,
  );
  const parser = new JSONParser({ paths: ['$.*'], keepStack: false });
  const parsed: [unknown, unknown][] = [];
  parser.onValue = ({ key, value }) => void parsed.push([key, value]);
  parser.onError = () => {
    throw invalidManifestError;
  };
  for await (const text of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    parser.write(text.replace(/^\uFEFF(?=\s*\{)/, ''));
    for (const [input, value] of parsed.splice(0)) {
      const entry = entrySchema.safeParse(value).data;
      if (!entry || typeof input !== 'string') throw invalidManifestError;
      onEntry(input, entry);
    }
  }
  if (!parser.isEnded) throw invalidManifestError;
}

/** Replaces the manifest atomically, with one entry on each line, unless its content is unchanged. */
export async function writeManifest(path: string, temporaryPath: string, entries: () => Iterable<[string, string]>) {
  if (
    existsSync(path) &&
    (await computeDigest(createReadStream(path))) === (await computeDigest(serializeEntries(entries())))
  )
    return;
  try {
    await pipeline(serializeEntries(entries()), createWriteStream(temporaryPath, { flush: true }));
    await rename(temporaryPath, path);
  } finally {
    await rm(temporaryPath, { force: true });
  }
}

function* serializeEntries(entries: Iterable<[input: string, json: string]>): Generator<string> {
  let text = '{';
  let separator = '\n';
  for (const [input, json] of entries) {
    text += `${separator}  ${JSON.stringify(input)}: ${json}`;
    separator = ',\n';
    if (text.length < 65_536) continue;
    yield text;
    text = '';
  }
  yield `${text}\n}\n`;
}

async function computeDigest(chunks: AsyncIterable<Buffer> | Iterable<string>): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of chunks) digest.update(chunk);
  return digest.digest('hex');
}
