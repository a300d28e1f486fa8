import { hash } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { isSignedBy } from '#signing';
import { ProblemException } from '../http/problem.exception.ts';
import type { Access } from '../http/route.ts';
import type { ApiKey, AuthSettings } from './settings.ts';

type Query = Record<string, string | string[]>;

/** Returns a function that finds the key that a request carries or was signed with. It throws for an invalid one. */
export function createAuthenticator({ keys }: AuthSettings) {
  // Looked up by hash, so that timing reveals nothing about a key.
  const keysByHash = new Map(keys.map((key) => [hash('sha256', key.secret), key]));
  const signingKeys = keys.filter(({ role }) => role === 'client');

  return (request: FastifyRequest, access: Access): ApiKey | undefined => {
    const query = request.query as Query;
    if (access === 'signed' && 'signature' in query && signingKeys.length > 0) return findSigner(signingKeys, query);
    const secret = (access === 'preview' ? readPreviewSecret(request) : undefined) ?? readBearerToken(request);
    if (secret === undefined) return undefined;
    const key = keysByHash.get(hash('sha256', secret));
    // Some clients always send a key, so a service that has no keys for them ignores it.
    if (key || (access !== 'admin' && keys.every(({ role }) => role === 'admin'))) return key;
    throw new ProblemException('unauthorized', 'Unknown API key. Send it as Authorization: Bearer KEY.');
  };
}

export function readBearerToken({ headers: { authorization } }: FastifyRequest): string | undefined {
  return authorization === undefined ? undefined : (/^bearer +(\S+)$/i.exec(authorization)?.[1] ?? '');
}

function readPreviewSecret({ headers, params, query }: FastifyRequest): string | undefined {
  const secret = headers['x-api-key'] ?? (params as Query).key ?? (query as Query).api_key;
  // Outline sends the text `undefined` when it has no key.
  return secret && secret !== 'undefined' ? String(secret) : undefined;
}

/** Verifies the router's parsed `query`, which the handler also reads. A second parse of the URL could differ. */
function findSigner(keys: ApiKey[], query: Query): ApiKey {
  const parameters = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) parameters.append(name, value);
  }
  const signer = keys.find(({ secret }) => isSignedBy(secret, parameters));
  if (!signer) throw new ProblemException('invalid_signature', 'The signature does not match the query.');
  if (!(Number(query.expires ?? Infinity) * 1000 > Date.now())) {
    throw new ProblemException('invalid_signature', 'The link has expired.');
  }
  return signer;
}
