import { UsageError } from '../errors.ts';

/** A parsed `value`, or the `problem` of a malformed line. */
export interface JsonRecord {
  line: number;
  json: string;
  value?: unknown;
  problem?: string;
}

/** An array, or an object whose brace is alone on its line. */
const DOCUMENT_START = /^\s*(\[|\{\s*$)/;

/** Parses one JSON document, or one on each line. Throws only for a malformed document, which has no separable rows. */
export function parseJsonLines(text: string): JsonRecord[] {
  try {
    return [{ line: 1, json: text, value: JSON.parse(text) }];
  } catch (error) {
    const records = text.split(/\r\n?|\n/).flatMap((json, index) => (json.trim() ? parseLine(json, index + 1) : []));
    const [first] = records;
    const hasValidObject = records.some(({ value }) => typeof value === 'object');
    if (first?.problem && (DOCUMENT_START.test(first.json) || !hasValidObject)) {
      throw new UsageError(`The input is not valid JSON: ${(error as Error).message}`);
    }
    return records;
  }
}

function parseLine(json: string, line: number): JsonRecord {
  try {
    return { line, json, value: JSON.parse(json) };
  } catch (error) {
    // V8's own message calls every line "line 1", and may quote a URL's password.
    const column = / column (\d+)\)$/.exec((error as Error).message)?.[1];
    return { line, json, problem: `The line is not valid JSON${column ? ` at column ${column}` : ''}.` };
  }
}
