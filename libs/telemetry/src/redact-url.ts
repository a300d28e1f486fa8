/** The scheme and host of `url`. Its path, like its query, is often the secret of a share link. */
export function redactUrl(url: string | URL): string {
  const parsed = URL.parse(String(url));
  return parsed?.host ? `${parsed.protocol}//${parsed.host}` : '(not a URL)';
}

/** Reduces every URL in `text` to its scheme and host. `file:` URLs stay, since stack traces consist of them. */
export function redactUrlsInText(text: string): string {
  return text
    .replace(/%3A%2F%2F([\w.-]*)\S*/gi, (match, host: string) => (/%40/.test(match) ? '://' : `://${host}`))
    .replace(/(?<!\bfile):\/\/(?:([^/\s]*)@)?([^/\\?#\s]*)\S*/g, (_, credentials = '', host: string) =>
      // With a ? before the @, a password cannot be told from a query.
      /[?#]/.test(credentials as string) ? '://' : `://${host}`,
    );
}

/** Applies `redactUrlsInText` to every string in the arrays and plain objects of `value`. */
export function redactUrlsIn<T>(value: T, depth = 0): T {
  if (typeof value === 'string' || value instanceof URL) return redactUrlsInText(String(value)) as T;
  if (typeof value !== 'object' || value === null || value instanceof Error || value instanceof Date) return value;
  if (depth > 5) return '(nested too deeply)' as T;
  if (Array.isArray(value)) return value.map((item: unknown) => redactUrlsIn(item, depth + 1)) as T;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redactUrlsIn(item, depth + 1)])) as T;
}
