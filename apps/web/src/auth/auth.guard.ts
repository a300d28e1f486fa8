import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { ProblemException } from '../http/problem.exception.ts';
import type { Access } from '../http/route.ts';
import { createAuthenticator } from './authenticate.ts';
import { assertNotAnonymous, type RequestContext } from './request-context.ts';
import { ANONYMOUS, type AuthSettings, isLoopbackName, KEY_SETTINGS, type Role } from './settings.ts';
import { omitTrackingParameters } from './tracking-parameters.ts';

type RestrictedAccess = Exclude<Access, 'probe' | 'open'>;

const ALLOWED_ROLES: Record<RestrictedAccess, [Role, ...Role[]]> = {
  preview: ['preview', 'client'],
  signed: ['client'],
  client: ['client'],
  owner: ['client'],
  key: ['client', 'admin'],
  admin: ['admin'],
};

/** Enforces each route's declared access. It is a Fastify hook because a Nest guard runs after the body is read. */
export function registerAuthGuard(server: FastifyInstance, settings: AuthSettings): void {
  const { isLocal, isPublic, keys } = settings;
  const authenticate = createAuthenticator(settings);
  const isLocalUserAdmin = isLocal && keys.length === 0;

  function authorize(request: FastifyRequest, reply: FastifyReply, access: RestrictedAccess): RequestContext {
    if (isLocal && isCrossSite(request) && !isOriginAllowed(request, settings)) {
      throw new ProblemException('forbidden', 'Cross-site requests need their origin in LINKCARD_CORS_ORIGINS.');
    }
    const key = isLocalUserAdmin ? undefined : authenticate(request, access);
    const roles = ALLOWED_ROLES[access];
    if (key && !roles.includes(key.role)) {
      throw new ProblemException('forbidden', `This route needs a key from ${KEY_SETTINGS[roles[0]]}.`);
    }
    if (!key && !(access === 'admin' ? isLocalUserAdmin : isLocal || isPublic)) {
      const detail = `Send a key from ${KEY_SETTINGS[roles[0]]}, as Authorization: Bearer KEY.`;
      throw new ProblemException('unauthorized', detail);
    }
    if (!key && access === 'admin' && (isCrossSite(request) || isForwarded(request))) {
      throw new ProblemException('forbidden', 'A cross-site or proxied request needs a key from LINKCARD_ADMIN_KEYS.');
    }
    const { traceparent } = request.headers;
    const context = {
      client: key?.name ?? ANONYMOUS,
      isAnonymous: !key && isPublic,
      isAdmin: isLocalUserAdmin || key?.role === 'admin',
      traceparent: typeof traceparent === 'string' ? traceparent : undefined,
      reply,
    };
    if (access === 'owner' || access === 'key') assertNotAnonymous(context);
    return context;
  }

  server.decorateRequest('requestContext');
  server.addHook('onRoute', (route) => {
    const access = route.config?.declaration?.access;
    if (access === 'probe') return;
    route.onRequest = (request, reply, done) => {
      if (!access) throw new ProblemException('forbidden', 'This route declares no access.');
      if (isLocal && !isLoopbackName(request.hostname)) {
        throw new ProblemException('forbidden', 'Without LINKCARD_API_KEYS, the Host header must be a loopback name.');
      }
      // Neither the signature check nor the handler sees them, so they cannot change what was signed.
      if (access === 'signed') request.query = omitTrackingParameters(request.query as object);
      if (access !== 'open') request.requestContext = authorize(request, reply, access);
      done();
    };
  });
}

function isCrossSite({ headers, host }: FastifyRequest): boolean {
  const site = headers['sec-fetch-site'];
  if (site !== undefined && site !== 'same-origin' && site !== 'none') return true;
  return headers.origin !== undefined && URL.parse(headers.origin)?.host !== host;
}

/** A proxy on this machine makes a remote caller look like a loopback one. */
function isForwarded({ headers }: FastifyRequest): boolean {
  return ['forwarded', 'x-forwarded-for', 'x-real-ip'].some((name) => name in headers);
}

function isOriginAllowed({ headers }: FastifyRequest, { corsOrigins }: AuthSettings): boolean {
  // An img element sends Referer but no Origin.
  const origin = URL.parse(headers.origin ?? headers.referer ?? '')?.origin ?? '';
  return corsOrigins.includes('*') || corsOrigins.includes(origin);
}
