import { type CsvError, type Options, parse } from 'csv-parse/sync';
import { UsageError } from '../errors.ts';
import { hasWebScheme, looksLikeUrl } from '../looks-like-url.ts';

export interface ListHints {
  /** A title, or a number counted from 1. */
  column?: string;
  /** The file's name ends in .csv or .tsv. */
  namedAsTable: boolean;
}

export interface CsvDialect {
  /** Undefined for a plain list, where a comma or semicolon is part of the URL. */
  delimiter?: string;
  column: number;
  /** The header's number of cells, if there is a header. */
  width?: number;
  /** The header, and the titles and notes above it. */
  skippedRecords: number;
}

export const CSV_OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
  max_record_size: 16 * 2 ** 20,
};

/** CSV_OPTIONS leaves only these two errors. After either, the start of the next row is unknown. */
export function describeCsvError({ code }: CsvError): string {
  return code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote is never closed' : 'a row is too long';
}

export const describeExtraCells = (delimiter: string | undefined) =>
  `The row has more cells than the header. Quote cells that contain "${delimiter}".`;

export const DELIMITERS = ['\t', ',', ';', '|'];
const SAMPLE_RECORDS = 200;
const URL_TITLE = /^((page|web)[ _-]?)?(ur[li]s?|links?|href|address|website|주소|링크)$/i;
/** The header of a table with one column: a line that has only words. */
const STARTS_WITH_TITLE = /^"?\p{L}[\p{L}\p{M}\d _-]*"?[\r\n]/u;

/** Strips the spaces, invisible characters, quotes and angle brackets that copying leaves around a URL. */
export function cleanCell(cell: string): string {
  const visible = cell.replace(/^\p{Cf}+|\p{Cf}{1,4}$/gu, '').trim();
  return (/^["'“‘<](.*)["'”’>]$/s.exec(visible)?.[1] ?? visible).trim();
}

export function isUrlTitle(cell: string): boolean {
  return URL_TITLE.test(cell);
}

export const countFilled = (cells: string[]) => cells.filter((cell) => cell.trim()).length;
const isSameTitle = (a: string, b: string) => a.normalize().toLowerCase() === b.trim().normalize().toLowerCase();

/** A sample of the input, parsed with one candidate delimiter. */
class DialectCandidate {
  readonly delimiter: string;
  readonly header: string[] | undefined;
  readonly skippedRecords: number;
  /** The rows that contain a URL. */
  readonly rows: string[][];

  constructor(sample: string, delimiter: string, column: string | undefined) {
    const options = { ...CSV_OPTIONS, delimiter, to: SAMPLE_RECORDS, skip_records_with_error: true };
    const records = parse(sample, options).map((cells) => cells.map(cleanCell));
    const containsUrl = (cells: string[]) => cells.some(looksLikeUrl) && !/^#\s/.test(cells[0]!);
    const isTitle = (cell: string) => isUrlTitle(cell) || (column !== undefined && isSameTitle(cell, column));

    const firstUrl = records.findIndex(containsUrl);
    const above = records.slice(0, firstUrl < 0 ? undefined : firstUrl);
    // A note above the header may contain a URL, such as "Source, example.com".
    const named = records.findIndex(
      (cells, index) =>
        cells.some(isTitle) &&
        !containsUrl(cells) &&
        records
          .slice(0, index)
          .filter(containsUrl)
          .every((note) => countFilled(note) < countFilled(cells)),
    );
    const widest = Math.max(2, ...above.map(countFilled));
    const headerIndex =
      named >= 0 ? named : above.findIndex((cells) => countFilled(cells) === widest && !/^#\s/.test(cells[0]!));

    this.delimiter = delimiter;
    this.header = records[headerIndex];
    this.skippedRecords = headerIndex + 1;
    this.rows = records.slice(headerIndex + 1).filter(containsUrl);
  }

  /** The column count, or 0 if this is no table. URLs contain commas too, so a split alone is no evidence. */
  countColumns(isKnownTable: boolean): number {
    const isMajority = (test: (cells: string[]) => boolean) => this.rows.filter(test).length * 2 > this.rows.length;
    if (this.header) {
      const fits = this.rows.length === 0 || this.header.some(isUrlTitle) || isMajority((cells) => cells.length > 1);
      return fits && this.header.length > 1 ? this.header.length : 0;
    }
    const splits = isMajority((cells) => cells.length > 1);
    // A spreadsheet pads each row with the empty cells of columns that were once used.
    const isPadded = this.rows.length > 1 && this.rows.every((cells) => cells.length > 1 && countFilled(cells) === 1);
    const isTable =
      isKnownTable || isPadded || this.delimiter === '\t' || isMajority((cells) => !looksLikeUrl(cells[0]!));
    return splits && isTable ? this.rows[0]!.length : 0;
  }
}

/** Detects from `sample` whether the input is a plain list or a table, and which column has the URLs. */
export function detectDialect(sample: string, { column, namedAsTable }: ListHints): CsvDialect {
  const candidates = DELIMITERS.map((delimiter) => new DialectCandidate(sample, delimiter, column));
  const withHeader = candidates.filter(({ header }) =>
    header?.some((cell) => isUrlTitle(cell) || isSameTitle(cell, column ?? '\0')),
  );
  const getColumnCount = (candidate: DialectCandidate) => candidate.countColumns(namedAsTable || column !== undefined);
  const [best] = (withHeader.length > 0 ? withHeader : candidates).toSorted(
    (a, b) => getColumnCount(b) - getColumnCount(a),
  );
  const chosen = chooseColumn(best!, column, getColumnCount(best!) > 0);

  if (getColumnCount(best!) === 0) {
    const ownTitle = namedAsTable && STARTS_WITH_TITLE.test(sample) ? 1 : 0;
    return { column: 0, skippedRecords: withHeader.length > 0 ? best!.skippedRecords : ownTitle };
  }
  const { delimiter, header, skippedRecords } = best!;
  return { delimiter, column: chosen, width: header?.length, skippedRecords };
}

function chooseColumn(
  { header = [], rows }: DialectCandidate,
  requested: string | undefined,
  isTable: boolean,
): number {
  const width = isTable ? Math.max(header.length, ...rows.map((cells) => cells.length)) : 1;
  const all = Array.from({ length: width }, (_, index) => index);
  const formatColumns = (indexes: number[]) =>
    indexes.map((index) => (header[index] ? `${index + 1} "${header[index]}"` : index + 1)).join(', ');
  const findByTitle = (title: string) => all.filter((index) => isSameTitle(header[index] ?? '', title));
  const findByCell = (test: (cell: string) => boolean) =>
    all.filter((index) => rows.some((cells) => test(cells[index] ?? '')));
  const withUrls = findByCell(looksLikeUrl);

  const choices =
    requested === undefined
      ? [
          findByTitle('url').filter((index) => withUrls.includes(index)),
          withUrls.filter((index) => isUrlTitle(header[index] ?? '') || findByCell(hasWebScheme).includes(index)),
          withUrls,
          all.filter((index) => width === 1 || isUrlTitle(header[index] ?? '')),
        ]
      : [findByTitle(requested), all.filter((index) => index + 1 === Number(requested))];
  const found = choices.find((indexes) => indexes.length > 0) ?? [];
  if (found.length === 1) return found[0]!;
  if (found.length > 1)
    throw new UsageError(`Columns ${formatColumns(found)} could each be the URLs. Pick one with --column.`);
  const missing = requested === undefined ? 'column of URLs' : `column "${requested}"`;
  throw new UsageError(`The list has no ${missing}. Its columns are ${formatColumns(all)}. Pick one with --column.`);
}
