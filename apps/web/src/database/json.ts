/** Parses a nullable JSON column. */
export function parseJson<Value>(text: string | null): Value | null {
  return text === null ? null : (JSON.parse(text) as Value);
}

export function stringifyJson(value: object | null | undefined): string | null {
  return value ? JSON.stringify(value) : null;
}
