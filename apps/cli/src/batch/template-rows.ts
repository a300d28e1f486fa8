import { globSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { TemplateData } from '#contracts';
import { isDirectory, isFile, MARKDOWN_EXTENSION, openInput, readTextFile, TABLE_EXTENSION } from '../files.ts';
import { hasWebScheme } from '../looks-like-url.ts';
import { parseFrontMatter } from './front-matter.ts';
import { parseJsonLines } from './json-lines.ts';
import { decodeInput, ENCODING_PROBLEM } from './list.ts';
import { type ParsedRecord, readTable } from './table-records.ts';

/** The data of one image, or the reason why the row has none. */
export interface TemplateRow {
  /** Its key in the manifest. */
  key: string;
  /** Its line or file, for messages. */
  location: string;
  data: TemplateData;
  /** The page that supplies `preview`. */
  url?: string;
  problem?: string;
}

const isRecord = (value: unknown): value is TemplateData =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Reads Markdown files, JSON Lines, a JSON array, or a table with a header. */
export async function readTemplateRows(path: string, encoding: string | undefined): Promise<TemplateRow[]> {
  if (isDirectory(path)) {
    return globSync('**/*.*', { cwd: path, exclude: ['**/node_modules'] })
      .filter((name) => MARKDOWN_EXTENSION.test(name) && isFile(join(path, name)))
      .sort()
      .map((name) => readMarkdownRow(readTextFile(join(path, name), encoding), name.replaceAll('\\', '/')));
  }
  const { sample, chunks } = await decodeInput(openInput(path), encoding);
  const text = (await Array.fromAsync(chunks)).join('');
  if (MARKDOWN_EXTENSION.test(path)) return [readMarkdownRow(text, basename(path))];
  const isJson = /\.(jsonl?|ndjson)$/i.test(path) || (/^\s*[[{]/.test(sample) && !TABLE_EXTENSION.test(path));
  const records = isJson ? readJsonRecords(text) : readTable(text, sample);
  return records.map(({ location, value, problem }, index) => {
    const { data, problem: dataProblem } = toRowData(value, 'Expected a JSON object.');
    const [id, slug, url] = [data.id, data.slug, data.url].map((field) =>
      typeof field === 'string' || typeof field === 'number' ? String(field).trim() || undefined : undefined,
    );
    return { key: id ?? slug ?? url ?? String(index + 1), location, data, url, problem: problem ?? dataProblem };
  });
}

function toRowData(value: unknown, typeProblem: string): Pick<TemplateRow, 'data' | 'problem'> {
  if (!isRecord(value)) return { data: {}, problem: typeProblem };
  // A field "Title" is also `data.title`.
  const aliases = Object.entries(value)
    .filter(([name]) => /^\p{Lu}/u.test(name))
    .map(([name, field]) => [name.toLowerCase(), field] as const);
  const data = { ...Object.fromEntries(aliases), ...value };
  const isMisdecoded = Object.values(value).some((field) => typeof field === 'string' && field.includes('\uFFFD'));
  return { data, problem: isMisdecoded ? ENCODING_PROBLEM : undefined };
}

function readMarkdownRow(text: string, name: string): TemplateRow {
  const row = { key: name.replace(MARKDOWN_EXTENSION, ''), location: name };
  let frontMatter: unknown;
  try {
    frontMatter = parseFrontMatter(text);
  } catch (error) {
    const { message, line } = error as Error & { line?: number };
    const reason = message.split('\n')[0]!.replace(/:$/, '') + (line ? ` at line ${line}` : '');
    return { ...row, data: {}, problem: `The front matter is invalid: ${reason}` };
  }
  const { data, problem } = toRowData(frontMatter, 'The file has no YAML or TOML front matter.');
  // In Hugo, `url` is a path within the site.
  return { ...row, data, problem, url: typeof data.url === 'string' && hasWebScheme(data.url) ? data.url : undefined };
}

function readJsonRecords(text: string): ParsedRecord[] {
  return parseJsonLines(text).flatMap(({ line, value, problem }) =>
    Array.isArray(value)
      ? value.map((item: unknown, index) => ({ location: `item ${index + 1}`, value: item }))
      : { location: `line ${line}`, value, problem },
  );
}
