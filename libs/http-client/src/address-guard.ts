import ipaddr, { type IPv4, type IPv6 } from 'ipaddr.js';
import { CardError } from '#contracts';

type Address = IPv4 | IPv6;
export type Network = [Address, number];

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
/** Azure's host agent serves VM configuration from this address, which is in a public range. */
const AZURE_HOST_AGENT = '168.63.129.16';

/** The host in the form that DNS and sockets expect: without brackets or a trailing dot. */
export function getHost({ hostname }: URL): string {
  return hostname.startsWith('[') ? hostname.slice(1, -1) : hostname.replace(/(?<!\.)\.+$/, '');
}

/** The IPv4 form of an IPv4-mapped IPv6 address. Any other host is returned unchanged. */
export function unmapAddress(host: string): string {
  return host.startsWith('::ffff:') && ipaddr.isValid(host) ? ipaddr.process(host).toString() : host;
}

export function getPort(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}

/** The SSRF address guard: allows public unicast addresses, and those of the `allowed` networks. */
export function isAddressAllowed(text: string, allowed: readonly Network[]): boolean {
  const address = ipaddr.process(text);
  return allowed.some((network) => isInNetwork(address, network)) || isPublic(address);
}

/** Whether `host` or one of its parent domains is in `denied`. */
export function isHostDenied(host: string, denied: ReadonlySet<string>): boolean {
  for (let rest = unmapAddress(host); ; rest = rest.slice(rest.indexOf('.') + 1)) {
    if (denied.has(rest)) return true;
    if (!rest.includes('.')) return false;
  }
}

/** Whether a request for `url` is encrypted, or can reach only non-public `addresses`. */
export function isConfidentialRoute(url: URL, addresses: string[]): boolean {
  return url.protocol === 'https:' || !addresses.some((address) => isPublic(ipaddr.process(address)));
}

export function assertHostNotBlocked(url: URL, blockedHosts: string[] | undefined): void {
  if (!blockedHosts || !isHostDenied(getHost(url), new Set(blockedHosts))) return;
  throw new CardError('forbidden_host', `${getHost(url)} is blocked by an administrator.`);
}

function isPublic(address: Address): boolean {
  if (address.kind() === 'ipv4') return address.range() === 'unicast' && address.toString() !== AZURE_HOST_AGENT;
  if (isInNetwork(address, NAT64)) return isPublic(ipaddr.fromByteArray(address.toByteArray().slice(12)));
  return isInNetwork(address, GLOBAL_IPV6) && address.range() === 'unicast';
}

function isInNetwork(address: Address, network: Network): boolean {
  return address.kind() === network[0].kind() && address.match(network);
}
