/** Control characters, line breaks, and bidirectional overrides. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu;

/** Untrusted text as one line without terminal control sequences. */
export function sanitizeLine(text: string): string {
  return text.replace(UNSAFE, ' ');
}

/** JSON in which the control characters that JSON.stringify leaves literal are escaped too. */
export function formatSafeJson(value: unknown, indent = 2): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(UNSAFE, (found) => (found === '\n' ? found : escape(found)));
}

export function print(line: string): void {
  process.stdout.write(`${sanitizeLine(line)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${formatSafeJson(value)}\n`);
}

export function warn(line: string): void {
  process.stderr.write(`${sanitizeLine(line)}\n`);
}
