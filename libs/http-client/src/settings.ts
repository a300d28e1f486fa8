import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { type Environment, listSchema, readSetting, urlSchema, version } from '#config';
import { getHost, unmapAddress } from './address-guard.ts';

const network = z
  .string()
  .transform((text) => (isIP(text) ? `${text}/${isIP(text) === 4 ? 32 : 128}` : text))
  .refine((text) => isIP(text.split('/')[0]!) && ipaddr.isValidCIDR(text), {
    error: 'must be networks such as 10.0.0.0/8 or fd00::/8, separated by commas',
  })
  .transform((text) => ipaddr.parseCIDR(text));

const nameServer = z.string().refine(
  (text) => {
    const [, v6, v4, port = 53] = /^(?:\[(.+)\]|([\d.]+))(?::(\d+))?$/.exec(text) ?? [];
    return isIP(v6 ?? v4 ?? text) && +port > 0 && +port < 65_536;
  },
  { error: 'must be addresses such as 192.0.2.53:53 or [2001:db8::53]:53, separated by commas' },
);

export const hostNameSchema = z
  .string()
  .transform((text) => (isIP(text) === 6 ? `[${text}]` : text.replace(/^\*?\./, '')))
  .refine((text) => /^(\[.+\]|[^/:@*?#\s]+)$/.test(text) && URL.canParse(`http://${text}`), {
    error: 'must be host names such as example.com, without scheme, port or path, separated by commas',
  })
  .transform((text) => unmapAddress(getHost(new URL(`http://${text}`))));

const userAgent = z
  .string()
  .regex(/^[ -~]+$/, { error: 'must be one line of ASCII' })
  .default(`linkcard/${version} (link preview bot)`);

export function readDenyHosts(env: Environment): string[] {
  return readSetting(env, 'LINKCARD_DENY_HOSTS', listSchema(hostNameSchema));
}

export function readGuardSettings(env: Environment) {
  return {
    allowNetworks: readSetting(env, 'LINKCARD_ALLOW_NETWORKS', listSchema(network)),
    denyHosts: readDenyHosts(env),
    dnsServers: readSetting(env, 'LINKCARD_DNS_SERVERS', listSchema(nameServer)),
    proxyUrl: readSetting(env, 'LINKCARD_PROXY_URL', urlSchema('http', 'https').optional()),
    userAgent: readSetting(env, 'LINKCARD_USER_AGENT', userAgent),
  };
}
export type GuardSettings = ReturnType<typeof readGuardSettings>;
