import net, { isIP, type Socket } from 'node:net';
import tls, { type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { CardError } from '#contracts';
import { recordSpan } from '#telemetry';
import { ConnectionPool, type Route } from './connection-pool.ts';
import type { Deadline } from './deadline.ts';
import { downloadSmallFile } from './download-file.ts';
import { IssuerChainResolver } from './issuer-chain.ts';
import { IncompleteChainError, TlsError, toCardError, type Phase } from './errors.ts';
import { getHost, isHostDenied, isAddressAllowed, getPort } from './address-guard.ts';
import { DnsResolver } from './dns-resolver.ts';
import { OutboundProxy } from './proxy.ts';
import type { GuardSettings } from './settings.ts';

const LOCALHOST = /(^|\.)localhost$/;
const MISSING_ISSUER = /^UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT_LOCALLY)$/;
const MAX_ADDRESSES_PER_FAMILY = 2;
/** Long enough for one SYN retransmission, because Node abandons an address when it tries the next. */
const NEXT_ADDRESS_MS = 1500;
const TLS_SESSION_CACHE = { max: 1000, ttl: 10 * 60_000 };
const ALLOW_NETWORKS_HINT = 'To fetch from a network that is not public, list it in LINKCARD_ALLOW_NETWORKS.';

interface TlsOptions {
  secureContext?: SecureContext;
  sessionKey?: string | undefined;
}

/** Opens every outbound connection: resolves the host, checks its addresses, and connects to the allowed ones. */
export class Connector {
  readonly userAgent: string;
  readonly pool = new ConnectionPool();
  readonly #tlsSessions = new LRUCache<string, Buffer>(TLS_SESSION_CACHE);
  readonly #settings: GuardSettings;
  readonly #denied: Set<string>;
  readonly #proxy: OutboundProxy | undefined;
  readonly #issuers = new IssuerChainResolver();
  #dns: DnsResolver | undefined;
  #secureContext: SecureContext | undefined;

  constructor(settings: GuardSettings) {
    this.userAgent = settings.userAgent;
    this.#settings = settings;
    this.#denied = new Set(settings.denyHosts);
    if (settings.proxyUrl) this.#proxy = new OutboundProxy(settings.proxyUrl);
  }

  /**
   * If the server omits its intermediate certificates, downloads them and connects again, as a browser does.
   * @param sessionKey connections with the same key resume each other's TLS sessions. It must include the origin.
   */
  async connect(url: URL, deadline: Deadline, sessionKey?: string): Promise<Route> {
    try {
      return await this.#connect(url, deadline, { sessionKey });
    } catch (error) {
      if (!(error instanceof IncompleteChainError)) throw error;
      const download = (issuerUrl: URL) =>
        downloadSmallFile(
          issuerUrl,
          async (hop) => (await this.#connect(hop, deadline)).socket,
          this.userAgent,
          deadline,
        ).catch(() => undefined);
      const secureContext = await this.#issuers.createContext(error.certificate, download);
      if (secureContext) return this.#connect(url, deadline, { secureContext, sessionKey });
      throw deadline.reason ? toCardError(deadline.reason, url, 'tls', deadline) : error;
    }
  }

  async #connect(url: URL, deadline: Deadline, tlsOptions: TlsOptions = {}): Promise<Route> {
    const host = getHost(url);
    const runPhase = async <T>(phase: Phase, work: () => Promise<T>): Promise<T> => {
      const startedAt = Date.now();
      try {
        return await work();
      } catch (error) {
        throw toCardError(error, url, phase, deadline);
      } finally {
        recordSpan(phase, startedAt, Date.now());
      }
    };
    this.#assertNotDenied(host);
    const addresses =
      this.#getLiteralAddresses(host) ?? (await runPhase('dns', () => deadline.race(this.#resolve(host))));
    const tcpSocket = await runPhase('connect', () => this.#connectTcp(addresses, getPort(url), deadline));
    const isSecure = url.protocol === 'https:';
    const socket = isSecure
      ? await runPhase('tls', () => this.#connectTls(tcpSocket, url, deadline, tlsOptions))
      : tcpSocket;
    return { socket, addresses };
  }

  close(): void {
    this.#dns?.close();
    this.pool.close();
  }

  #assertNotDenied(host: string): void {
    if (isHostDenied(host, this.#denied)) throw new CardError('forbidden_host', `${host} is in LINKCARD_DENY_HOSTS.`);
  }

  /** The addresses of an IP literal or of localhost. Undefined if `host` needs a DNS lookup. */
  #getLiteralAddresses(host: string): string[] | undefined {
    if (!isIP(host) && !LOCALHOST.test(host)) return undefined;
    const allowed = this.#filterAllowed(isIP(host) ? [host] : ['127.0.0.1', '::1']);
    if (allowed.length > 0) return allowed;
    throw new CardError('forbidden_address', `The link leads to an address that is not public. ${ALLOW_NETWORKS_HINT}`);
  }

  /** An internal name and a nonexistent name get the same error, so that callers cannot enumerate internal hosts. */
  async #resolve(name: string): Promise<string[]> {
    this.#dns ??= new DnsResolver(this.#settings.dnsServers);
    const allowed = this.#filterAllowed(await this.#dns.resolve(name));
    if (allowed.length === 0) {
      throw new CardError('dns_failure', `No public address was found for the host. ${ALLOW_NETWORKS_HINT}`);
    }
    return [4, 6].flatMap((family) => allowed.filter((ip) => isIP(ip) === family).slice(0, MAX_ADDRESSES_PER_FAMILY));
  }

  #filterAllowed(addresses: string[]): string[] {
    return addresses.filter((address) => isAddressAllowed(address, this.#settings.allowNetworks));
  }

  #connectTcp(addresses: string[], port: number, deadline: Deadline): Promise<Socket> {
    if (this.#proxy) return this.#proxy.tunnel(addresses, port, deadline);
    const socket = net.connect(
      addresses.length === 1
        ? { host: addresses[0], port }
        : { ...getFailoverOptions(addresses), host: 'checked.invalid', port },
    );
    return waitForSocketEvent(socket, 'connect', deadline);
  }

  async #connectTls(socket: Socket, url: URL, deadline: Deadline, tlsOptions: TlsOptions): Promise<Socket> {
    const { sessionKey } = tlsOptions;
    const secureContext = tlsOptions.secureContext ?? (this.#secureContext ??= tls.createSecureContext());
    const host = getHost(url);
    const servername = isIP(host) ? undefined : host;
    // Otherwise the request would wait for the acknowledgment of the handshake's last packet.
    socket.setNoDelay(true);
    // Node would destroy a rejected socket before its certificate can be read, so `authorized` is checked below.
    const options = { socket, host, servername, secureContext, ALPNProtocols: ['http/1.1'], rejectUnauthorized: false };
    const session = sessionKey === undefined ? undefined : this.#tlsSessions.get(sessionKey);
    const secure = tls.connect({ ...options, session });
    if (sessionKey !== undefined) {
      // A session whose handshake fails must not be offered again.
      this.#tlsSessions.delete(sessionKey);
      // Resumption skips the check of the host name, so only a verified connection's session is kept.
      secure.on('session', (next) => secure.authorized && this.#tlsSessions.set(sessionKey, next));
    }
    await waitForSocketEvent(secure, 'secureConnect', deadline);
    // TLS 1.2 issues no new session after a resumption.
    if (session && secure.isSessionReused()) this.#tlsSessions.set(sessionKey!, session);
    if (secure.authorized) return secure;
    const [code, certificate] = [String(secure.authorizationError), secure.getPeerX509Certificate()];
    secure.destroy();
    throw certificate && MISSING_ISSUER.test(code)
      ? new IncompleteChainError(url, code, certificate)
      : new TlsError(url, code);
  }
}

/** Options that make Node try `addresses` in order, whatever the host name. */
function getFailoverOptions(addresses: string[]): Partial<net.TcpNetConnectOpts> {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return {
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_MS,
    lookup: (_host, _options, callback) => process.nextTick(callback, null, all),
  };
}

/** The error listener is never removed, so that a reset between two requests is not an uncaught error. */
async function waitForSocketEvent(socket: Socket, event: string, deadline: Deadline): Promise<Socket> {
  try {
    await deadline.race(new Promise((resolve, reject) => socket.once(event, resolve).on('error', reject)));
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
