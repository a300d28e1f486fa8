import { CardError } from '#contracts';
import { recordSpan } from '#telemetry';
import { isConfidentialRoute } from './address-guard.ts';
import { Cookies } from './cookies.ts';
import type { Deadline } from './deadline.ts';
import type { Route } from './connection-pool.ts';
import type { Connector } from './connector.ts';
import { type RawRequest, receiveResponse, sendRequest } from './send-request.ts';
import { toCardError } from './errors.ts';
import { HttpResponse } from './http-response.ts';

type Headers = Record<string, string>;

export interface RequestOptions extends RawRequest {
  /** Lowercase names. Omitted over plain HTTP to a public address. */
  secretHeaders?: Headers | undefined;
}

interface Connection extends Route {
  origin: string;
  /** False once it has carried secret headers, or a response whose end is ambiguous. */
  isShareable: boolean;
  /** Stops counting the socket as this session's. */
  detach(): void;
}

/**
 * The requests of one fetch. They share cookies, which end with the session. TLS connections and TLS sessions pass to
 * later fetches of the same `partition` only, so that one client cannot affect or observe another's.
 */
export class Session {
  readonly #connector: Connector;
  readonly #partition: string;
  readonly #onSockets: (count: number) => void;
  readonly #cookies = new Cookies();
  #connections: Connection[] = [];
  #idle: Connection | undefined;
  #sentAhead: Promise<Connection> | undefined;

  constructor(connector: Connector, partition: string, onSockets: (count: number) => void) {
    this.#connector = connector;
    this.#partition = partition;
    this.#onSockets = onSockets;
  }

  /** Whether `sendAhead` was called, and `get` has not been since. */
  get hasSentAhead(): boolean {
    return this.#sentAhead !== undefined;
  }

  /**
   * Sends the request of the next `get` now, so that its callers need no state while the server is silent.
   * `deadline` runs meanwhile. Resolves when that `get` would not wait, and leaves any error to it.
   */
  sendAhead(url: URL, options: RequestOptions, deadline: Deadline): Promise<void> {
    const pause = () => deadline.pause();
    deadline.resume();
    return (this.#sentAhead = this.#send(url, options, deadline)).then(pause, pause);
  }

  /** Sends one request. A redirect is returned like any other response. */
  async get(url: URL, options: RequestOptions, deadline: Deadline): Promise<HttpResponse> {
    const sent = this.#sentAhead ?? this.#send(url, options, deadline);
    this.#sentAhead = undefined;
    const connection = await sent;
    try {
      const { response, body } = await deadline.race(receiveResponse(connection.socket, url, options.isLenient));
      if (options.secretHeaders || (response.headers['transfer-encoding'] && response.headers['content-length']))
        connection.isShareable = false;
      this.#cookies.add(response.headers['set-cookie'] ?? [], url);
      return new HttpResponse(url, response, body, deadline);
    } catch (error) {
      connection.socket.destroy(error as Error);
      throw toCardError(error, url, 'response', deadline);
    }
  }

  close(): void {
    this.#releaseIdle();
    for (const { socket } of this.#connections) socket.destroy();
  }

  #getKey(origin: string): string {
    return `${origin} ${this.#partition}`;
  }

  #takeIdle(origin: string): Connection | undefined {
    const idle = this.#idle;
    if (idle?.origin !== origin) return undefined;
    this.#idle = undefined;
    return idle.socket.writable ? idle : undefined;
  }

  #takePooled(origin: string): Connection | undefined {
    const route = this.#connector.pool.take(this.#getKey(origin));
    return route && this.#attach(route, origin);
  }

  #releaseIdle(): void {
    const idle = this.#idle;
    this.#idle = undefined;
    if (!idle?.isShareable || !idle.socket.writable) return void idle?.socket.destroy();
    idle.detach();
    this.#connector.pool.add(this.#getKey(idle.origin), idle);
  }

  #attach({ socket, addresses }: Route, origin: string): Connection {
    const onFree = () => {
      this.#releaseIdle();
      this.#idle = connection;
    };
    const detach = () => {
      socket.off('free', onFree).off('close', detach);
      this.#connections = this.#connections.filter((other) => other !== connection);
      this.#onSockets(this.#connections.length);
    };
    // A plain connection is cheap to open, and anyone on its path could have written to it.
    const connection = { socket, addresses, origin, isShareable: origin.startsWith('https:'), detach };
    socket.on('free', onFree).on('close', detach);
    this.#connections = [...this.#connections, connection];
    this.#onSockets(this.#connections.length);
    return connection;
  }

  /** Resolves to the connection on which the response has begun. */
  async #send(url: URL, options: RequestOptions, deadline: Deadline): Promise<Connection> {
    const cookie = this.#cookies.isEmpty ? undefined : await this.#cookies.getHeader(url);
    if (deadline.reason) throw toCardError(deadline.reason, url, 'response', deadline);
    const headers = {
      host: url.host,
      'user-agent': this.#connector.userAgent,
      ...options.headers,
      ...(cookie && { cookie }),
    };
    const request = { ...options, headers };
    const idle = this.#takeIdle(url.origin) ?? (options.isLenient ? undefined : this.#takePooled(url.origin));
    if (idle) {
      try {
        return await sendOn(idle, url, request, deadline);
      } catch (error) {
        // A server may close a keep-alive connection just as it is reused.
        if (!(error instanceof CardError && error.code === 'unreachable')) throw error;
      }
    }
    const route = await this.#connector.connect(url, deadline, this.#getKey(url.origin));
    return sendOn(this.#attach(route, url.origin), url, request, deadline);
  }
}

function sendOn(connection: Connection, url: URL, options: RequestOptions, deadline: Deadline): Promise<Connection> {
  const { socket, addresses } = connection;
  const startedAt = Date.now();
  const { secretHeaders } = options;
  const headers =
    secretHeaders && isConfidentialRoute(url, addresses)
      ? mergeHeaders(options.headers, secretHeaders)
      : options.headers;
  return deadline.race(sendRequest(socket, url, { ...options, headers })).then(
    () => {
      recordSpan('first byte', startedAt, Date.now());
      return connection;
    },
    (error: unknown) => {
      recordSpan('first byte', startedAt, Date.now());
      socket.destroy();
      throw toCardError(error, url, 'response', deadline);
    },
  );
}

function mergeHeaders(headers: Headers, overrides: Headers): Headers {
  const cookie = [overrides.cookie, headers.cookie].filter(Boolean).join('; ');
  return { ...headers, ...overrides, ...(cookie && { cookie }) };
}
