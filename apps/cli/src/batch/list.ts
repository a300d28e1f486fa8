import { pipeline, Readable } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { DecodeStream } from 'encoding-sniffer';
import { UsageError } from '../errors.ts';
import { assertEncoding, TABLE_EXTENSION } from '../files.ts';
import { looksLikeUrl } from '../looks-like-url.ts';
import {
  cleanCell,
  CSV_OPTIONS,
  describeCsvError,
  describeExtraCells,
  detectDialect,
  isUrlTitle,
  type CsvDialect,
} from './csv-dialect.ts';
import { selectLinkReader } from './document-links.ts';
import type { Row } from './row.ts';

const SAMPLE_CHARACTERS = 256 * 1024;
/** Matches a ZIP file such as an Excel workbook, gzip, and anything with a NUL byte. */
const NOT_TEXT = /^PK\p{Cc}|^\p{Cc}\uFFFD|\0/u;
export const ENCODING_PROBLEM = 'The row is in another encoding. Save as UTF-8, or pass --encoding.';

/** Decodes by the byte-order mark, else `encoding`, else an XML or HTML declaration, else as UTF-8. */
export async function decodeInput(bytes: Readable, encoding: string | undefined) {
  assertEncoding(encoding);
  const text = pipeline(
    bytes,
    new DecodeStream({ transportLayerEncodingLabel: encoding, defaultEncoding: 'utf-8' }),
    () => {},
  );
  const remainingChunks = text[Symbol.asyncIterator]() as AsyncIterableIterator<string>;
  const sample = await readSample(remainingChunks);
  if (NOT_TEXT.test(sample.slice(0, 1024))) {
    throw new UsageError('The input is a binary file. Save it as CSV, or pass its encoding with --encoding.');
  }
  async function* readChunks() {
    yield sample;
    yield* remainingChunks;
  }
  return { sample, chunks: readChunks() };
}

/** Streams the URLs of a list, a table or a document. Skips headers, comments and blank rows. */
export async function* readList(
  bytes: Readable,
  { column, encoding, fileName = '' }: { column?: string; encoding?: string; fileName?: string },
): AsyncGenerator<Row> {
  const { sample, chunks } = await decodeInput(bytes, encoding);
  const readLinks = column === undefined ? selectLinkReader(fileName, sample) : undefined;
  if (readLinks) return void (yield* readLinks(chunks));

  const dialect = detectDialect(sample, { column, namedAsTable: TABLE_EXTENSION.test(fileName) });
  // A plain list has no quoting, so that one stray quote cannot consume the following lines.
  const parserOptions = dialect.delimiter ? { delimiter: dialect.delimiter } : { delimiter: '\0', quote: false };
  const records = pipeline(Readable.from(chunks), parse({ ...CSV_OPTIONS, ...parserOptions }), () => {});

  let line = 1;
  let index = 0;
  try {
    for await (const cells of records as AsyncIterable<string[]>) {
      const row = index++ < dialect.skippedRecords ? null : parseRow(cells, dialect);
      if (row) yield { line, ...row };
      line += cells.join().split(/\r\n|\r|\n/).length;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new UsageError(`The list cannot be read from line ${line} on: ${describeCsvError(error)}.`);
  }
}

async function readSample(chunks: AsyncIterator<string>): Promise<string> {
  let sample = '';
  while (sample.length < SAMPLE_CHARACTERS) {
    const next = await chunks.next();
    if (next.done) break;
    sample += next.value;
  }
  return sample;
}

function parseRow(record: string[], { delimiter, column, width }: CsvDialect): Omit<Row, 'line'> | null {
  const cells = record.map(cleanCell);
  const text = (cells[column] ?? '').replace(/\s+#\s.*/s, '');
  const isComment = /^#(\s|https?:|$)/i.test(cells[0]!) || (cells[0]!.startsWith('#') && !looksLikeUrl(text));
  if (isComment || isUrlTitle(text) || cells.every((cell) => /^[\s,;]*$/.test(cell))) return null;

  if (text === '') return { text: cells.join(delimiter), problem: 'The row has no URL.' };
  if (width && cells.slice(width).some(Boolean)) {
    return { text: cells.join(delimiter), problem: describeExtraCells(delimiter) };
  }
  return { text, problem: validateUrlCell(text, Boolean(delimiter)) };
}

function validateUrlCell(text: string, inTable: boolean): string | undefined {
  if (text.includes('\uFFFD')) return ENCODING_PROBLEM;
  if (!looksLikeUrl(text)) return 'This is not an http or https URL.';
  if (/\shttps?:\/\/|[\r\n]/i.test(text)) return 'The row contains more than one URL or line.';
  if (!inTable && /\s/.test(text)) return 'The URL contains a space. Write it as %20, or pass --column for a table.';
  return undefined;
}
