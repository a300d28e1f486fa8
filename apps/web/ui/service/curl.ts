import { buildUrl } from './connection.ts';
import { keys, selectKey } from './keys.ts';

/** Stands for the key in a path. The shell expands it. */
export const KEY_VARIABLE = '$LINKCARD_API_KEY';

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

interface CurlRequest {
  method: string;
  path: string;
  /** JSON text, or a file. */
  body?: string | File;
  /** The text of a body that is not JSON. */
  rawBody?: string;
  /** For a binary response. */
  outputFile?: string;
}

/** A command that names an environment variable instead of the key. */
export function buildCurlCommand({ method, path, body, rawBody, outputFile }: CurlRequest): string {
  const key = selectKey(path);
  const variable = key === keys.peek().admin ? '$LINKCARD_ADMIN_KEY' : KEY_VARIABLE;
  return [
    'curl',
    method !== 'GET' && `-X ${method}`,
    quote(buildUrl(path)).replace(`/${KEY_VARIABLE}`, () => `/'"${KEY_VARIABLE}"'`),
    key && `-H "Authorization: Bearer ${variable}"`,
    typeof body === 'string' && `-H 'Content-Type: application/json' --data-raw ${quote(body)}`,
    body instanceof File && `--data-binary ${quote(`@${body.name}`)}`,
    rawBody && `--data-raw ${quote(rawBody)}`,
    outputFile && `-o ${outputFile}`,
  ]
    .filter(Boolean)
    .join(' ');
}
