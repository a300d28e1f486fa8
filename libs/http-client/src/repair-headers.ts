import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';

/** Chromium's limit. */
export const MAX_HEADER_BYTES = 256 * 1024;
/** Node ignores later headers too. */
const MAX_HEADER_LINES = 1000;
const END_OF_HEADERS = /\r?\n\r?\n/;
const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)/s;

/** Wraps `socket` so that Node's parser does not see the invalid header lines that browsers ignore. */
export function withRepairedHeaders(socket: Socket): Duplex {
  const close = () => socket.destroy();
  return Duplex.from({ readable: readRepaired(socket), writable: socket })
    .on('error', close)
    .on('close', close);
}

async function* readRepaired(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let head: string | undefined = '';
  let tail = '';
  for await (const chunk of chunks) {
    if (head === undefined) {
      yield chunk;
      continue;
    }
    const text = chunk.toString('latin1');
    // Only the new bytes are searched, so that a header that arrives byte by byte takes linear time.
    const searched = tail + text;
    tail = searched.slice(-3);
    head += text;
    if (!END_OF_HEADERS.test(searched) && head.length <= MAX_HEADER_BYTES) continue;
    const end = head.search(END_OF_HEADERS);
    yield Buffer.from(end < 0 ? head : repairHeaders(head.slice(0, end)) + head.slice(end), 'latin1');
    head = undefined;
  }
  if (head) yield Buffer.from(head, 'latin1');
}

/** Drops the lines that are not headers, and each Content-Length that is invalid or repeats the previous one. */
function repairHeaders(head: string): string {
  const [statusLine, ...lines] = head.split(/\r?\n/, MAX_HEADER_LINES);
  let contentLength: string | undefined;
  const headers = lines.flatMap((line) => {
    const [, name, value = ''] = HEADER_LINE.exec(line) ?? [];
    if (!name) return [];
    if (name.toLowerCase() === 'content-length') {
      if (!/^\d+$/.test(value.trim()) || value.trim() === contentLength) return [];
      contentLength = value.trim();
    }
    return `${name}:${value}`;
  });
  return [statusLine, ...headers].join('\r\n');
}
