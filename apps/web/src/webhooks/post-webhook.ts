import { createHmac } from 'node:crypto';
import { version } from '#config';
import { parseRetryAfter } from '#contracts';
import type { WebhookEndpoint } from './settings.ts';

export const POST_TIMEOUT_MS = 15_000;

export interface PostFailure {
  reason: string;
  /** The minimum delay before a retry. Null if the endpoint is gone for good. */
  retryAfterMs: number | null;
}

/** Signs and posts `body` as Standard Webhooks specifies. Returns undefined on success. */
export async function postWebhook(
  { url, secret }: WebhookEndpoint,
  id: string,
  body: string,
): Promise<PostFailure | undefined> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac('sha256', secret).update(`msg_${id}.${timestamp}.${body}`).digest('base64');
  const headers = {
    'content-type': 'application/json',
    'user-agent': `linkcard/${version}`,
    'webhook-id': `msg_${id}`,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
  try {
    const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
    const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
    await response.body?.cancel();
    if (response.ok) return undefined;
    const retryAfterMs = parseRetryAfter(response.headers.get('retry-after') ?? undefined, Date.now());
    return { reason: `status ${response.status}`, retryAfterMs: response.status === 410 ? null : retryAfterMs };
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return { reason: cause?.code ?? name, retryAfterMs: 0 };
  }
}
