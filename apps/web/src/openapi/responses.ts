import type { RouteDeclaration } from '../http/route.ts';

/** The operations that may start a job, and so count against the rate limits. */
const JOB_OPERATIONS = new Set(['createCard', 'createBatch', 'render', 'inspectUrl', 'previewTemplate']);
const TEMPLATE_OPERATIONS = new Set(['render', 'previewTemplate']);

const describeHeader = (description: string) => ({ description, schema: { type: 'string' } });

/** The problem responses that a route can give, besides those of an outage. */
export function describeErrors(url: string, { access, query, body, hasBinaryBody, operation }: RouteDeclaration) {
  const { id } = operation!;
  const errors = {
    400: (typeof query === 'object' || body || hasBinaryBody) && 'The input is invalid. `detail` names the field.',
    401: access !== 'open' && 'The key is missing or unknown.',
    403: access !== 'open' && 'The caller may not do this.',
    404: access !== 'admin' && url.includes(':') && !id.startsWith('put') && 'There is no such resource.',
    422: TEMPLATE_OPERATIONS.has(id) && 'The template could not be rendered.',
    429: JOB_OPERATIONS.has(id) && 'A rate limit was exceeded.',
    503: JOB_OPERATIONS.has(id) && 'The service is overloaded, or its store is unavailable.',
  };
  return Object.entries(errors).flatMap(([status, description]) => (description ? { status, description } : []));
}

export function describeHeaders(operationId: string, status: string) {
  if (status === '202') return { Location: describeHeader('The URL to poll.') };
  if (status === '429' || status === '503') return { 'Retry-After': describeHeader('Seconds until the next attempt.') };
  if (operationId !== 'render' || status !== '200') return undefined;
  return { 'Linkcard-Error': describeHeader("The card's error code, if the image is a placeholder.") };
}
