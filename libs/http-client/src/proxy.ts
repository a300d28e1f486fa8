import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { LRUCache } from 'lru-cache';
import { CardError } from '#contracts';
import type { Deadline } from './deadline.ts';
import { getHost, getPort } from './address-guard.ts';

/** Opens CONNECT tunnels to addresses that the guard has checked, so that the proxy resolves no names. */
export class OutboundProxy {
  readonly #url: URL;
  readonly #headers: Record<string, string> = {};
  /** The proxy's name may need search domains, and so `dns.lookup`. The cache keeps that off the hot path. */
  readonly #address = new LRUCache<string, string>({
    max: 1,
    ttl: 30_000,
    allowStale: true,
    fetchMethod: async (name) => (await lookup(name, { order: 'ipv4first' })).address,
  });

  constructor(url: string) {
    this.#url = new URL(url);
    const { username, password } = this.#url;
    const credentials = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
    if (username) this.#headers['proxy-authorization'] = `Basic ${credentials}`;
  }

  async tunnel(addresses: string[], port: number, deadline: Deadline): Promise<Socket> {
    let status;
    for (const address of addresses) {
      const [response, socket] = await this.#sendConnect(
        `${isIP(address) === 6 ? `[${address}]` : address}:${port}`,
        deadline,
      );
      status = response.statusCode;
      if (status === 200) return socket;
      socket.destroy();
    }
    throw new CardError('unreachable', `The proxy of LINKCARD_PROXY_URL responded to CONNECT with status ${status}.`);
  }

  async #sendConnect(target: string, deadline: Deadline): Promise<[IncomingMessage, Socket]> {
    const name = getHost(this.#url);
    const request = (this.#url.protocol === 'https:' ? https : http).request({
      host: await deadline.race(this.#address.fetch(name)),
      servername: isIP(name) ? '' : name,
      port: getPort(this.#url),
      method: 'CONNECT',
      path: target,
      headers: { ...this.#headers, host: target },
      agent: false,
    });
    try {
      return (await deadline.race(once(request.end(), 'connect'))) as [IncomingMessage, Socket];
    } catch (error) {
      request.destroy();
      if (error === deadline.reason) throw error;
      throw new CardError('unreachable', 'The proxy of LINKCARD_PROXY_URL could not be reached.', { retryAfterMs: 0 });
    }
  }
}
