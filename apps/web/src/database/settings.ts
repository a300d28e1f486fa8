import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { type Environment, readSetting, SettingError, urlSchema } from '#config';

const SETTING = 'LINKCARD_DATABASE_URL';
/** libpq's modes, and `no-verify` from node-postgres. */
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
/** The values of the `ssl` parameter, which libpq and node-postgres accept as an alias. */
const SSL_ALIASES: Record<string, string> = { true: 'verify-full', 1: 'verify-full', false: 'disable', 0: 'disable' };

export interface PostgresSettings {
  /** Has no TLS parameters, which node-postgres would let override `ssl`. */
  connectionString: string;
  ssl: ConnectionOptions | false;
  sslnegotiation: 'postgres' | 'direct';
  /** Whether a server that has no TLS may be used. */
  allowsPlainText: boolean;
  enableChannelBinding: boolean;
}

/** Interprets the URL's TLS parameters as libpq does, except that a configured CA always enables verification. */
export function readPostgresSettings(env: Environment): PostgresSettings | undefined {
  const text = readSetting(env, SETTING, urlSchema('postgres', 'postgresql').optional());
  if (!text) return undefined;
  const url = new URL(text);
  const takeParameter = (name: string) => {
    const value = url.searchParams.get(name);
    if (value !== null) url.searchParams.delete(name);
    return value || env[`PG${name.toUpperCase()}`] || undefined;
  };
  const alias = takeParameter('ssl')?.toLowerCase();
  const aliasMode = url.searchParams.has('sslmode') ? undefined : alias && (SSL_ALIASES[alias] ?? alias);
  const declaredMode = takeParameter('sslmode')?.toLowerCase();
  const mode = aliasMode ?? declaredMode ?? 'prefer';
  if (!SSL_MODES.includes(mode)) throw new SettingError(SETTING, `must have an sslmode of ${SSL_MODES.join(', ')}`);

  const [caFile, certFile, keyFile] = ['sslrootcert', 'sslcert', 'sslkey'].map(takeParameter);
  // With this parameter in the URL, node-postgres would replace `ssl` too.
  const sslnegotiation = takeParameter('sslnegotiation') === 'direct' ? 'direct' : 'postgres';
  const common = {
    sslnegotiation,
    connectionString: url.href,
    enableChannelBinding: url.searchParams.get('channel_binding') === 'require',
  } as const;
  if (mode === 'disable') return { ...common, ssl: false, allowsPlainText: true };

  const ca = caFile === 'system' ? undefined : readPemFile('sslrootcert', caFile);
  const hasCa = Boolean(caFile || env.NODE_EXTRA_CA_CERTS);
  const ssl: ConnectionOptions = {
    ca,
    cert: readPemFile('sslcert', certFile),
    key: readPemFile('sslkey', keyFile),
    rejectUnauthorized: mode.startsWith('verify-') || (hasCa && mode !== 'no-verify'),
  };
  // Anybody can get a certificate from a public CA, so only with `ca` may the host name go unchecked.
  if (ca && (mode === 'verify-ca' || mode === 'require')) ssl.checkServerIdentity = () => undefined;
  // NODE_EXTRA_CA_CERTS may be set for other servers, so it does not imply that this one has TLS.
  const isTlsOptional = (mode === 'prefer' || mode === 'allow') && !caFile && !certFile;
  return { ...common, ssl, allowsPlainText: isTlsOptional && sslnegotiation !== 'direct' };
}

function readPemFile(parameter: string, path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  let text;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new SettingError(SETTING, `has an ${parameter} file that cannot be read (${code}); in a pod, mount it`);
  }
  if (!text.includes('-----BEGIN ')) throw new SettingError(SETTING, `has an ${parameter} file that is not PEM`);
  return text;
}
