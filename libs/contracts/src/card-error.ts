import { z } from 'zod';

export const CARD_ERROR_CODES = [
  'timeout',
  'unreachable',
  'dns_failure',
  'tls_failure',
  'forbidden_address',
  'forbidden_host',
  'http_error',
  'invalid_response',
  'too_many_redirects',
  'blocked',
  'disallowed_by_robots',
  'overloaded',
  'browser_unavailable',
  'browser_failed',
  'template_error',
  'internal_error',
] as const;
export type CardErrorCode = (typeof CARD_ERROR_CODES)[number];

export const cardErrorSchema = z.object({ code: z.enum(CARD_ERROR_CODES), message: z.string() });
export type CardErrorData = z.infer<typeof cardErrorSchema>;

const DECODE_ERROR_CODES = ['unsupported_image', 'corrupt_image', 'image_too_large', 'decode_limit'] as const;

export const imageErrorSchema = cardErrorSchema
  .extend({ code: z.enum([...CARD_ERROR_CODES, ...DECODE_ERROR_CODES]) })
  .describe('Why the image could not be downloaded or decoded, when `pictureFailed` is true.');
export type ImageError = z.infer<typeof imageErrorSchema>;

/** The reason why a URL has no card. The message is shown to callers. */
export class CardError extends Error {
  override readonly name = 'CardError';
  readonly code: CardErrorCode;
  /** Set if the error may be transient: the minimum delay before a retry. */
  readonly retryAfterMs: number | undefined;

  constructor(code: CardErrorCode, message: string, options: ErrorOptions & { retryAfterMs?: number } = {}) {
    super(message, options);
    this.code = code;
    this.retryAfterMs = options.retryAfterMs;
  }

  toJSON(): CardErrorData {
    return { code: this.code, message: this.message };
  }
}
