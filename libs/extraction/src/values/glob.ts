/** Whether `text` matches `segments` joined by wildcards. Unlike a regular expression, it never backtracks. */
export function matchesGlob(segments: string[], text: string): boolean {
  const first = segments[0] ?? '';
  const last = segments.at(-1) ?? '';
  if (segments.length === 1) return text === first;
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  let position = first.length;
  for (const segment of segments.slice(1, -1)) {
    const found = text.indexOf(segment, position);
    if (found < 0) return false;
    position = found + segment.length;
  }
  return position <= text.length - last.length;
}
