/** The line break after the opening delimiter is captured, so that an error has the line number of the file. */
const PATTERNS = {
  yaml: /^\s*---(?:yaml)?[ \t]*(\n[^]*?)(?<=\n)(?:---|\.\.\.)[ \t]*(?=\n|$)/,
  toml: /^\s*(?:\+\+\+|---toml)[ \t]*(\n[^]*?)(?<=\n)(?:\+\+\+|---)[ \t]*(?=\n|$)/,
};

/** Splits a Markdown file. `body` has an empty line for each line of the front matter, so its line numbers stay. */
export function splitFrontMatter(text: string): { body: string; format?: 'yaml' | 'toml'; source?: string } {
  const normalized = text.replace(/\r\n?/g, '\n');
  for (const format of ['yaml', 'toml'] as const) {
    const [block, source] = PATTERNS[format].exec(normalized) ?? [];
    if (block) return { body: block.replace(/[^\n]+/g, '') + normalized.slice(block.length), format, source };
  }
  return { body: normalized };
}
