import { CsvError, type Info, parse } from 'csv-parse/sync';
import { UsageError } from '../errors.ts';
import { countFilled, CSV_OPTIONS, DELIMITERS, describeCsvError, describeExtraCells } from './csv-dialect.ts';

export interface ParsedRecord {
  location: string;
  value: unknown;
  problem?: string;
}

/** Parses a table with a header into one object for each row. `sample` is the start of `text`. */
export function readTable(text: string, sample: string): ParsedRecord[] {
  const options = { ...CSV_OPTIONS, skip_records_with_empty_values: true, skip_empty_lines: true };
  // The header is the first row that has the most common width. Titles and notes above it are narrower.
  const candidates = DELIMITERS.map((delimiter) => {
    const records = parse(sample, { ...options, delimiter, to: 50, skip_records_with_error: true });
    const groups = [...Map.groupBy(records, (cells) => cells.length).values()];
    const rows = groups.sort((a, b) => b.length - a.length || b[0]!.length - a[0]!.length)[0] ?? [[]];
    const width = rows[0]!.length;
    const headerIndex = records.findIndex((cells) => cells.length >= width && countFilled(cells) >= Math.min(2, width));
    const isTable = width > 1 && headerIndex >= 0 && (headerIndex === 0 || rows.length > 2);
    return { delimiter, headerIndex, score: isTable ? rows.length * 1000 + width : 0 };
  });
  const best = candidates.reduce((a, b) => (b.score > a.score ? b : a));
  const { delimiter, headerIndex } = best.score > 0 ? best : { delimiter: '\0', headerIndex: 0 };

  let records: { record: string[]; info: Info }[];
  // A CsvError has the line at which parsing stopped, which is the last one for an unclosed quote.
  let parsedLineCount = 0;
  const trackLine = <Row>(record: Row, { lines }: { lines: number }) => {
    parsedLineCount = lines;
    return record;
  };
  try {
    records = parse(text, { ...options, delimiter, info: true, on_record: trackLine }) as unknown as typeof records;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new UsageError(`The table cannot be read from line ${parsedLineCount + 1} on: ${describeCsvError(error)}.`);
  }
  // A table that was pasted from Markdown still has its code fence.
  const [header, ...rows] = records.slice(headerIndex).filter(({ record }) => !/^```\w*$/.test(record.join('')));
  const names = header?.record.map((name) => name.trim()) ?? [];
  const duplicate = names.find((name, index) => name && names.indexOf(name) < index);
  if (duplicate) throw new UsageError(`The table has two columns named "${duplicate}".`);
  return rows.map(({ record, info }) => {
    // An empty string is truthy in Liquid, so an empty cell is null.
    const entries = names
      .map((name, index) => [name, record[index]?.trim().replace(/\r\n?/g, '\n') || null] as const)
      .filter(([name]) => name);
    const hasExtraCells = countFilled(record.slice(names.length)) > 0;
    const problem = hasExtraCells ? describeExtraCells(delimiter) : undefined;
    return { location: `line ${info.lines}`, value: Object.fromEntries(entries), problem };
  });
}
