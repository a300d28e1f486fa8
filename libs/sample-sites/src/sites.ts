import { once } from 'node:events';
import { createServer as createHttpServer, type RequestListener } from 'node:http';
import { type AddressInfo, createServer, isIPv6, type Server, type Socket } from 'node:net';
import { type PageOptions, parseSamplePath, buildSamplePath, SITE_KINDS, type SiteKind } from './sample-path.ts';
import { type CustomPageSource, respond } from './respond.ts';
import { createCertificate } from './certificate.ts';

const HOSTS_PER_BYTE = 250;
const BACKLOG = 4096;

type CountedKind = SiteKind | 'photo' | 'icon';
const COUNTED = new Set<string>([...SITE_KINDS, 'photo', 'icon']);

export interface Hit {
  kind: string;
  id: number | undefined;
  socket: Socket;
}

export interface SampleSitesOptions {
  /** Default: 127.0.0.1. */
  host?: string;
  /** Default: a free port. */
  port?: number;
  /** Also serves HTTPS, on a separate port. Needs `openssl`. */
  https?: boolean;
  /** False disables counts by id, which would grow without limit in a long run. */
  countIds?: boolean;
  onHit?(hit: Hit): void;
  getCustomPage?: CustomPageSource;
}

export type SampleSites = Awaited<ReturnType<typeof startSampleSites>>;

/** The address of the nth extra host, from 127.1.1.1 on. */
function getLoopbackAddress(index: number): string {
  const byte = (position: number) => 1 + (Math.floor(index / HOSTS_PER_BYTE ** position) % HOSTS_PER_BYTE);
  return `127.${byte(2)}.${byte(1)}.${byte(0)}`;
}

/** Serves every kind of sample site, selected by path. */
export async function startSampleSites(options: SampleSitesOptions = {}) {
  const { host = '127.0.0.1', countIds = true } = options;
  const counts = new Map<string, number>();
  const sockets = new Set<Socket>();
  const listeners = new Map<number | string, Server>();
  const count = (key: string) => counts.set(key, (counts.get(key) ?? 0) + 1);

  const handle: RequestListener = (request, response) => {
    const sample = parseSamplePath(request.url!);
    const { kind, id } = sample;
    respond(sample, request, response, options.getCustomPage);
    if (!COUNTED.has(kind)) return;
    count(kind);
    if (countIds && id !== undefined) count(`${kind}/${id}`);
    options.onHit?.({ kind, id, socket: request.socket });
  };

  async function listen(key: number | string, server: Server, address: string, port: number): Promise<number> {
    const listener = createServer({ noDelay: true }, (socket) => {
      sockets.add(socket.once('close', () => sockets.delete(socket)));
      server.emit('connection', socket);
    });
    listeners.set(key, listener);
    await once(listener.listen({ host: address, port, backlog: BACKLOG }), 'listening');
    return (listener.address() as AddressInfo).port;
  }

  function closeHost(key: number | string): void {
    listeners.get(key)?.close();
    listeners.delete(key);
  }

  const certificate = options.https ? await createCertificate() : undefined;
  const plain = createHttpServer(handle);
  const port = await listen('http', plain, host, options.port ?? 0);
  const origin = `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const secure = certificate && (await import('node:https')).createServer(certificate, handle);
  const securePort = secure && (await listen('https', secure, host, 0));

  return {
    origin,
    port,
    /** Set with `https`. `caFile` is for `NODE_EXTRA_CA_CERTS`. */
    https: certificate && { origin: `https://${host}:${securePort}`, port: securePort!, caFile: certificate.file },
    url: (kind: SiteKind, page?: PageOptions) => origin + buildSamplePath(kind, page),
    /** Requests so far, for a kind or for one of its ids. */
    hits: (kind: CountedKind, id?: number) => counts.get(id === undefined ? kind : `${kind}/${id}`) ?? 0,
    connections: () => sockets.size,
    /**
     * Serves the same sites on one more loopback address, and returns its origin. Each has a separate listener, so
     * that nothing listens beyond loopback. Linux only: other systems can get distinct names from `startNameServer`.
     */
    async openHost(index: number): Promise<string> {
      const address = getLoopbackAddress(index);
      if (!listeners.has(index)) await listen(index, plain, address, port);
      return `http://${address}:${port}`;
    },
    /** Closes the listener but not its open connections. */
    closeHost: (index: number) => closeHost(index),
    async close(): Promise<void> {
      for (const key of listeners.keys()) closeHost(key);
      for (const socket of sockets) socket.destroy();
      await certificate?.remove();
    },
  };
}
