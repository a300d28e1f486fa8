import { connect, type Socket } from 'node:net';

const IDLE_TIMEOUT_MS = 60_000;
/** Shared by all sockets: each read is processed synchronously. */
const readBuffer = Buffer.allocUnsafe(1 << 18);

export interface HttpResponse {
  status: number;
  head: string;
  /** Empty for `getAndDiscard`. */
  body: Buffer;
}

interface PendingRequest {
  keepsBody: boolean;
  resolve(response: HttpResponse): void;
  reject(error: Error): void;
  response?: HttpResponse;
  head: string;
  length: number;
  received: number;
}

interface Connection {
  socket: Socket;
  request?: PendingRequest;
}

/** Returns true when the response is complete. */
function appendResponseBytes(request: PendingRequest, bytes: Buffer): boolean {
  if (!request.response) {
    const before = request.head.length;
    request.head += bytes.toString('latin1', 0, 2048);
    const end = request.head.indexOf('\r\n\r\n');
    if (end < 0) return bytes.length > 2048 && appendResponseBytes(request, bytes.subarray(2048));
    const head = request.head.slice(0, end);
    const status = Number(head.slice(9, 12));
    request.length = status === 204 ? 0 : Number(/\ncontent-length: *(\d+)/i.exec(head)?.[1]);
    if (Number.isNaN(request.length)) throw new Error(`The response has no Content-Length:\n${head}`);
    request.response = { status, head, body: Buffer.allocUnsafe(request.keepsBody ? request.length : 0) };
    bytes = bytes.subarray(end + 4 - before);
  }
  if (request.keepsBody) bytes.copy(request.response.body, request.received);
  request.received += bytes.length;
  return request.received >= request.length;
}

/** An HTTP/1.1 keep-alive client with one connection per pending request. `node:http` is slower than the servers. */
export class Client {
  readonly url: URL;
  private readonly idle: Connection[] = [];
  private readonly sockets = new Set<Socket>();

  constructor(url: string) {
    this.url = new URL(url);
  }

  get(path: string): Promise<HttpResponse> {
    return this.send(`GET ${path}`, '\r\n', true);
  }

  /** Sends a GET and discards the response body. */
  getAndDiscard(path: string): Promise<HttpResponse> {
    return this.send(`GET ${path}`, '\r\n', false);
  }

  post(path: string, value: unknown): Promise<HttpResponse> {
    const body = JSON.stringify(value);
    const rest = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
    return this.send(`POST ${path}`, rest, true);
  }

  close(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  private send(line: string, rest: string, keepsBody: boolean): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      let connection = this.idle.pop();
      while (connection && !connection.socket.writable) connection = this.idle.pop();
      connection ??= this.open();
      connection.request = { keepsBody, resolve, reject, head: '', length: 0, received: 0 };
      connection.socket.write(`${line} HTTP/1.1\r\nhost: ${this.url.host}\r\n${rest}`);
    });
  }

  private open(): Connection {
    const callback = (length: number) => {
      const { request } = connection;
      try {
        if (!request || !appendResponseBytes(request, readBuffer.subarray(0, length))) return true;
        connection.request = undefined;
        if (/\nconnection: close/i.test(request.response!.head)) socket.destroy();
        else this.idle.push(connection);
        request.resolve(request.response!);
      } catch (error) {
        socket.destroy(error as Error);
      }
      return true;
    };
    const { hostname: host, port } = this.url;
    const socket = connect({ host, port: Number(port), noDelay: true, onread: { buffer: readBuffer, callback } });
    const connection: Connection = { socket };
    this.sockets.add(socket);
    socket.setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy(new Error('The socket was idle for 60 s.')));
    socket.on('error', (error) => connection.request?.reject(error));
    socket.on('close', () => {
      this.sockets.delete(socket);
      connection.request?.reject(new Error('The connection closed before the response was complete.'));
    });
    return connection;
  }
}

/** Parses the body of a 2xx response, and throws for any other status. */
export function parseJson<T>({ status, body }: HttpResponse): T {
  if (status >= 300) throw new Error(`The server responded with ${status}: ${body.toString('utf8', 0, 300)}`);
  return JSON.parse(body.toString()) as T;
}
