import { z } from 'zod';
import { getHost, getPort } from '#http-client';

const FORMAT = 'must be JSON such as {"wiki.example.com":{"clients":["chat"],"headers":{"Authorization":"Bearer …"}}}';
const HOST = /^(\[[\da-f:.]+\]|[^\s/:@*?#\\]+)(?::(\d{1,5}))?$/i;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const RESERVED_HEADER = /^(?:host|connection|content-length|transfer-encoding|accept-encoding|upgrade|te|expect)$/i;

const entriesSchema = z.record(
  z.string(),
  z.strictObject({ clients: z.array(z.string()).min(1), headers: z.record(z.string(), z.string()) }),
);

export interface HostHeaders {
  host: string;
  /** Undefined matches any port. */
  port: number | undefined;
  clients: string[];
  headers: Record<string, string>;
}

/** Parses `LINKCARD_HOST_HEADERS`. No error message contains a part of the input, which holds secrets. */
export const hostHeadersSchema = z
  .string()
  .default('{}')
  .transform((text, context): HostHeaders[] => {
    const reject = (message: string) => {
      context.addIssue(message);
      return z.NEVER;
    };
    const parsed = entriesSchema.safeParse(parseJson(text));
    if (!parsed.success) return reject(FORMAT);
    return Object.entries(parsed.data).map(([key, { clients, headers }], index) => {
      const [, name, port] = HOST.exec(key) ?? [];
      const url = name ? URL.parse(`http://${key}`) : null;
      const entries = Object.entries(headers).map(([header, value]) => [header.toLowerCase(), value.trim()] as const);
      const entry = `entry ${index + 1}`;
      if (!url) return reject(`${entry} must name one host, as HOST or HOST:PORT`);
      if (clients.includes('anonymous'))
        return reject(`${entry} must not name the client "anonymous", which is any visitor`);
      if (entries.some(([header]) => !HEADER_NAME.test(header) || RESERVED_HEADER.test(header))) {
        return reject(`${entry} has an invalid header name, or one that the HTTP client sets itself`);
      }
      if (entries.some(([, value]) => !/^[ -~]+$/.test(value)))
        return reject(`${entry} has a header value that is not one line of ASCII`);
      return {
        host: getHost(url),
        port: port ? Number(port) : undefined,
        clients,
        headers: Object.fromEntries(entries),
      };
    });
  });

/** The headers that `client` may send to `url`. An entry with a port has precedence. */
export function findHostHeaders(
  entries: HostHeaders[],
  url: URL,
  client: string | undefined,
): HostHeaders['headers'] | undefined {
  const matches = entries.filter(({ host }) => host === getHost(url));
  const entry = matches.find(({ port }) => port === getPort(url)) ?? matches.find(({ port }) => port === undefined);
  return client !== undefined && entry?.clients.includes(client) ? entry.headers : undefined;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
