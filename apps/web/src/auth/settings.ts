import { z } from 'zod';
import {
  type Environment,
  booleanSchema,
  listSchema,
  readSetting,
  SettingError,
  urlSchema,
  integerSchema,
  type SettingName,
} from '#config';

export const ANONYMOUS = 'anonymous';
const PUBLIC_CARDS_PER_MINUTE = 60;

export const KEY_SETTINGS = {
  client: 'LINKCARD_API_KEYS',
  preview: 'LINKCARD_PREVIEW_KEYS',
  admin: 'LINKCARD_ADMIN_KEYS',
} as const;
export type Role = keyof typeof KEY_SETTINGS;

export interface ApiKey {
  /** The client that the key acts as. For an admin key, the name that is logged. */
  name: string;
  secret: string;
  role: Role;
}

const keySchema = z
  .string()
  .regex(/^[\w.-]{1,64}\s*:\s*[!-~]+$/, { error: 'must be name:key pairs, separated by commas' })
  .transform((pair) => ({
    name: pair.slice(0, pair.indexOf(':')).trim(),
    secret: pair.slice(pair.indexOf(':') + 1).trim(),
  }));

const originSchema = z.union([z.literal('*'), urlSchema('http', 'https').transform((url) => new URL(url).origin)], {
  error: 'must be origins such as https://app.example, or *',
});

const networkSchema = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], {
  error: 'must be IP addresses or CIDR ranges',
});

export function isLoopbackName(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

function readKeys(env: Environment): ApiKey[] {
  const keys = new Map<string, ApiKey>();
  for (const [role, setting] of Object.entries(KEY_SETTINGS)) {
    for (const key of readSetting(env, setting, listSchema(keySchema))) {
      if (keys.has(key.secret)) throw new SettingError(setting, `the key named ${key.name} duplicates another key`);
      keys.set(key.secret, { ...key, role: role as Role });
    }
  }
  return [...keys.values()];
}

export function readAuthSettings(env: Environment, host: string) {
  const keys = readKeys(env);
  const clientNames = keys.filter(({ role }) => role !== 'admin').map(({ name }) => name);
  const isPublic = readSetting(env, 'LINKCARD_PUBLIC', booleanSchema.default(false));
  const isLocal = clientNames.length === 0 && !isPublic;
  if (isLocal && !isLoopbackName(host)) {
    throw new SettingError('HOST', 'to listen beyond loopback, set LINKCARD_API_KEYS, or LINKCARD_PUBLIC=true');
  }
  const readPerMinuteLimit = (name: SettingName, defaultLimit: number) =>
    readSetting(env, name, integerSchema(0, 100_000_000).default(defaultLimit));

  return {
    keys,
    isPublic,
    isBrowserPublic: readSetting(env, 'LINKCARD_PUBLIC_BROWSER', booleanSchema.default(false)),
    /** No key is required, so only loopback callers are accepted. */
    isLocal,
    clients: new Set([...clientNames, ...(isLocal || isPublic ? [ANONYMOUS] : [])]),
    corsOrigins: readSetting(env, 'LINKCARD_CORS_ORIGINS', listSchema(originSchema)),
    trustedProxies: readSetting(env, 'LINKCARD_TRUSTED_PROXIES', listSchema(networkSchema)),
    rateLimits: {
      client: readPerMinuteLimit('LINKCARD_CLIENT_CARDS_PER_MINUTE', 0),
      user: readPerMinuteLimit('LINKCARD_USER_CARDS_PER_MINUTE', 0),
      address: readPerMinuteLimit('LINKCARD_ADDRESS_CARDS_PER_MINUTE', PUBLIC_CARDS_PER_MINUTE),
    },
  };
}
export type AuthSettings = ReturnType<typeof readAuthSettings>;
