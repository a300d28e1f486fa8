import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import type { ProtocolMapping } from 'devtools-protocol/types/protocol-mapping.js';
import { MIB } from '#config';

type Commands = ProtocolMapping.Commands;
type Events = ProtocolMapping.Events;

/** Above the largest screenshot. A page controls the size of some events, such as a request for a data: URL. */
const MAX_MESSAGE_BYTES = 48 * MIB;

interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  sessionId?: string;
  result?: unknown;
  error?: { message: string };
}

/** Chromium rejected a command, or the connection has closed. */
export class CdpError extends Error {
  override readonly name = 'CdpError';
}

/** The DevTools protocol over a pipe, so that no debugging port is open. Messages are JSON, delimited by NUL. */
export class CdpConnection {
  readonly #output: Writable;
  readonly #events = new EventEmitter();
  readonly #calls = new Map<number, (message: Message) => void>();
  #lastId = 0;

  constructor(output: Writable, input: Readable) {
    this.#output = output.on('error', () => {});
    void this.#read(input)
      .catch(() => {})
      .then(() => {
        output.destroy();
        for (const settle of this.#calls.values()) settle({ error: { message: 'The connection was closed.' } });
      });
  }

  send<Method extends keyof Commands>(method: Method, params?: Commands[Method]['paramsType'][0], sessionId?: string) {
    return new Promise<Commands[Method]['returnType']>((resolve, reject) => {
      if (!this.#output.writable) return reject(new CdpError(`${method}: The connection was closed.`));
      const id = ++this.#lastId;
      this.#calls.set(id, ({ result, error }) => {
        this.#calls.delete(id);
        if (error) reject(new CdpError(`${method}: ${error.message}`));
        else resolve(result as Commands[Method]['returnType']);
      });
      // The commands of one turn share a write, so that they wake Chromium once.
      this.#output.cork();
      process.nextTick(() => this.#output.uncork());
      this.#output.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    });
  }

  /** For a command whose failure is harmless, because its target may be gone already. */
  post<Method extends keyof Commands>(method: Method, params?: Commands[Method]['paramsType'][0], sessionId?: string) {
    this.send(method, params, sessionId).catch(() => {});
  }

  on<Event extends keyof Events>(event: Event, listener: (params: Events[Event][0]) => void): void {
    this.#events.on(event, listener);
  }

  removeAllListeners(): void {
    this.#events.removeAllListeners();
  }

  /** Chromium exits when its end of the pipe closes. */
  close(): void {
    this.#output.end();
  }

  async #read(input: Readable): Promise<void> {
    let pending = '';
    for await (const chunk of input.setEncoding('utf8') as AsyncIterable<string>) {
      const texts = chunk.split('\0');
      texts[0] = pending + texts[0];
      pending = texts.pop()!;
      if (pending.length > MAX_MESSAGE_BYTES) return;
      for (const text of texts) {
        const message = JSON.parse(text) as Message;
        if (message.id) this.#calls.get(message.id)?.(message);
        else this.#events.emit(message.method!, message.params);
      }
    }
  }
}
