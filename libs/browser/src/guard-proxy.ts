import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import ipaddr from 'ipaddr.js';
import { CardError } from '#contracts';
import { assertHostNotBlocked, type Connector, Deadline, getHost, getPort } from '#http-client';

const SOCKS_VERSION = 5;
const CONNECT = 1;
const ADDRESS_TYPES = { ipv4: 1, name: 3, ipv6: 4 };
const NO_AUTHENTICATION = Buffer.of(SOCKS_VERSION, 0);
const createReply = (code: number) => Buffer.of(SOCKS_VERSION, code, 0, ADDRESS_TYPES.ipv4, 0, 0, 0, 0, 0, 0);
const [SUCCEEDED, NOT_ALLOWED] = [createReply(0), createReply(2)];
const MAX_OPEN_CONNECTIONS = 64;

interface ProxyLimits {
  maxBytes: number;
  maxRequests: number;
  blockedHosts?: string[];
}

/** One job's SOCKS5 proxy. Chromium sends it host names, and the address guard resolves, checks and connects. */
export class GuardProxy {
  readonly #connector: Connector;
  readonly #limits: ProxyLimits;
  readonly #onByteLimit: () => void;
  readonly #server = createServer({ noDelay: true }, (client) => void this.#serve(client));
  readonly #sockets = new Set<Socket>();
  readonly #errors = new Map<string, CardError>();
  readonly #deadline = new Deadline(Infinity);
  #byteCount = 0;
  #connectionCount = 0;

  constructor(connector: Connector, limits: ProxyLimits, onByteLimit: () => void) {
    this.#connector = connector;
    this.#limits = limits;
    this.#onByteLimit = onByteLimit;
    this.#server.maxConnections = MAX_OPEN_CONNECTIONS;
  }

  /** Returns the proxy's URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `socks5://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Why the connection to the origin of `url` failed. SOCKS cannot tell Chromium that. */
  getError(url: URL): CardError | undefined {
    return this.#errors.get(`${getHost(url)}:${getPort(url)}`);
  }

  close(): void {
    this.#deadline.abort(new Error('The job has ended.'));
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #serve(client: Socket): Promise<void> {
    this.#track(client);
    let target: URL | undefined;
    try {
      target = await this.#deadline.race(readTarget(client));
      // A WebSocket or a preconnect is no request, so connections have the same limit.
      if (++this.#connectionCount > this.#limits.maxRequests) return void client.end(NOT_ALLOWED);
      assertHostNotBlocked(target, this.#limits.blockedHosts);
      const route = await this.#connector.connect(target, this.#deadline);
      const upstream = this.#track(route.socket).setNoDelay(true);
      if (client.destroyed) return void upstream.destroy();
      client.write(SUCCEEDED);
      this.#forward(client, upstream);
      this.#forward(upstream, client);
    } catch (error) {
      if (target && error instanceof CardError) this.#errors.set(`${getHost(target)}:${getPort(target)}`, error);
      client.resume().end(NOT_ALLOWED);
    }
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
  }

  #forward(source: Socket, destination: Socket): void {
    source.pipe(destination);
    source.on('close', () => destination.destroySoon());
    source.on('data', (chunk: Buffer) => {
      if ((this.#byteCount += chunk.length) <= this.#limits.maxBytes) return;
      this.close();
      this.#onByteLimit();
    });
  }
}

async function readBytes(socket: Socket, count: number): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(count) as Buffer | null;
    if (bytes) return bytes;
    await once(socket, 'readable');
  }
}

/** Reads the SOCKS5 handshake. The scheme is always http, since Chromium does its own TLS. */
async function readTarget(client: Socket): Promise<URL> {
  const greeting = await readBytes(client, 2);
  await readBytes(client, greeting.readUInt8(1));
  client.write(NO_AUTHENTICATION);
  const [version, command, , addressType] = await readBytes(client, 4);
  if (version !== SOCKS_VERSION || command !== CONNECT) throw new Error('Expected a SOCKS5 CONNECT request.');
  const host =
    addressType === ADDRESS_TYPES.name
      ? (await readBytes(client, (await readBytes(client, 1)).readUInt8())).toString('latin1')
      : ipaddr.fromByteArray([...(await readBytes(client, addressType === ADDRESS_TYPES.ipv6 ? 16 : 4))]).toString();
  const port = (await readBytes(client, 2)).readUInt16BE();
  return new URL(`http://${host.includes(':') ? `[${host}]` : host}:${port}`);
}
