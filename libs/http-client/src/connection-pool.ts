import type { Socket } from 'node:net';

const MAX_IDLE_SOCKETS = 128;
/** Below the 5 s after which many servers close an idle connection. */
const IDLE_TIMEOUT_MS = 4000;

export interface Route {
  socket: Socket;
  /** The checked addresses, one of which `socket` leads to. */
  addresses: string[];
}

interface IdleSocket extends Route {
  key: string;
  discard: () => void;
}

/** Idle connections that later fetches may use. One that receives anything while it is idle is closed. */
export class ConnectionPool {
  /** Oldest first. */
  readonly #idle: IdleSocket[] = [];
  readonly #reusedSockets = new WeakSet<Socket>();

  add(key: string, { socket, addresses }: Route): void {
    const discard = () => this.#remove(entry).destroy();
    const entry = { key, socket, addresses, discard };
    socket.on('data', discard).on('close', discard).on('timeout', discard).setTimeout(IDLE_TIMEOUT_MS).unref();
    if (this.#idle.push(entry) > MAX_IDLE_SOCKETS) this.#selectEvicted().discard();
  }

  take(key: string): Route | undefined {
    const entry = this.#idle.findLast((idle) => idle.key === key && idle.socket.writable);
    if (!entry) return undefined;
    this.#reusedSockets.add(entry.socket);
    return { socket: this.#remove(entry).ref(), addresses: entry.addresses };
  }

  close(): void {
    while (this.#idle[0]) this.#idle[0].discard();
  }

  /** Most hosts are requested once, and their connections must not displace those to a shared CDN. */
  #selectEvicted(): IdleSocket {
    return this.#idle.find(({ socket }) => !this.#reusedSockets.has(socket)) ?? this.#idle[0]!;
  }

  #remove(entry: IdleSocket): Socket {
    const { socket, discard } = entry;
    this.#idle.splice(this.#idle.indexOf(entry), 1);
    return socket.off('data', discard).off('close', discard).off('timeout', discard).setTimeout(0);
  }
}
