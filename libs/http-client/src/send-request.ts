import http, { type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import got from 'got';
import { MAX_HEADER_BYTES, withRepairedHeaders } from './repair-headers.ts';
import { ResponseBody } from './response-body.ts';

// The caller handles redirects, retries and timeouts, and `ResponseBody` decompresses.
const client = got.extend({ decompress: false, followRedirect: false, throwHttpErrors: false, retry: { limit: 0 } });

/** One shared instance, because every timeout also closes its socket, and capturing a stack is costly. */
const CONNECTION_CLOSED = Object.assign(new Error(), { code: 'ECONNRESET' });
const MAX_INTERIM_RESPONSES = 20;
/** As in `node:http`. */
const INVALID_TARGET_CHARACTER = /[^\x21-\xff]/;
const DEFAULT_HEADERS = { connection: 'keep-alive', 'accept-encoding': 'gzip, deflate, br, zstd' };
const LENIENT_HEADERS = { connection: 'close', 'accept-encoding': 'identity' };

export interface RawRequest {
  headers: Record<string, string>;
  /** The path and query to send instead of those of `url`. */
  target?: string | undefined;
  /** Requests an uncompressed body and repairs the response's headers. For a retry after `MalformedResponseError`. */
  isLenient?: boolean;
}

export interface RawResponse {
  response: IncomingMessage;
  /** Decompressed, and checked against its declared length. */
  body: ResponseBody;
}

/**
 * Writes one GET to a connected socket, and resolves when the response's first bytes can be read. The HTTP client is
 * attached only then, because its state would be a fifth of a waiting fetch's heap, which every garbage collection traverses.
 */
export function sendRequest(socket: Socket, url: URL, request: RawRequest): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.write(formatRequestHead(url, request), 'latin1');
    const onClose = () => reject(socket.errored ?? CONNECTION_CLOSED);
    socket.on('close', onClose).once('data', (chunk: Buffer) => {
      socket.off('close', onClose).pause().unshift(chunk);
      // TLS reports a write's end late, and Node never frees a connection whose response ends before that.
      if (socket.writableLength > 0) socket.write('', () => resolve());
      else resolve();
    });
  });
}

function formatRequestHead(url: URL, { headers, target = url.pathname + url.search, isLenient }: RawRequest): string {
  if (INVALID_TARGET_CHARACTER.test(target)) throw Object.assign(new Error(), { code: 'ERR_UNESCAPED_CHARACTERS' });
  let head = `GET ${target} HTTP/1.1\r\n`;
  for (const [name, value] of Object.entries({ ...headers, ...(isLenient ? LENIENT_HEADERS : DEFAULT_HEADERS) })) {
    http.validateHeaderName(name);
    http.validateHeaderValue(name, value);
    head += `${name}: ${value}\r\n`;
  }
  return `${head}\r\n`;
}

/** Parses the response that `sendRequest` has waited for. */
export function receiveResponse(socket: Socket, url: URL, isLenient = false): Promise<RawResponse> {
  return new Promise((resolve, reject) => {
    const request = http.request({
      createConnection: () => (isLenient ? withRepairedHeaders(socket) : socket),
      path: url.pathname,
      // An array is serialized at once. Otherwise `end` would do that, and clear `_headerSent`.
      headers: [],
      maxHeaderSize: MAX_HEADER_BYTES,
      // As lenient as a browser. `Session` shares no connection whose framing is ambiguous.
      insecureHTTPParser: true,
    });
    // Node frees a connection only if its request has ended. With `_headerSent`, `end` writes nothing.
    Object.assign(request, { _headerSent: true, shouldKeepAlive: !isLenient });
    request.end(() => request.socket!.resume());
    const rejectStatus = (status: number) => reject(Object.assign(new Error(), { code: `status ${status}` }));
    let interimCount = 0;
    request.on('information', ({ statusCode }) => ++interimCount === MAX_INTERIM_RESPONSES && rejectStatus(statusCode));
    request.on('upgrade', () => rejectStatus(101));
    request.on('error', reject).on('response', (response) => {
      // Node keeps the first of several Content-Type headers, and browsers the last.
      const contentType = response.headersDistinct['content-type']?.findLast((value) => value.includes('/'));
      if (contentType) response.headers['content-type'] = contentType;
      const stream = client.stream(url, { request: () => response });
      // From here the body reports a lost connection, and bytes after a complete body are ignored.
      request.off('error', reject).on('error', (error: NodeJS.ErrnoException) => {
        if (!response.complete && error.code?.startsWith('HPE_')) stream.destroy(error);
      });
      const createRawResponse = () => {
        const body = new ResponseBody(stream, response.headers['content-encoding'], isLenient);
        // Node frees the connection only when the body has been read. A complete one is in memory already.
        whenComplete(response, () => body.readAhead());
        return { response, body };
      };
      stream.on('error', reject).on('response', () => resolve(Promise.try(createRawResponse)));
    });
  });
}

function whenComplete(response: IncomingMessage, listener: () => void): void {
  if (response.complete) listener();
  else response.once('readable', () => whenComplete(response, listener));
}
