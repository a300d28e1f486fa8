import { STATUS_CODES } from 'node:http';
import type { CardErrorCode, ProblemDetails } from '#contracts';

export const PROBLEM_STATUSES = {
  invalid_request: 400,
  invalid_url: 400,
  unsupported_option: 400,
  unauthorized: 401,
  forbidden: 403,
  invalid_signature: 403,
  not_found: 404,
  no_image: 404,
  body_too_large: 413,
  unsupported_media_type: 415,
  template_error: 422,
  rate_limited: 429,
  too_many_unfinished: 429,
  internal_error: 500,
  overloaded: 503,
  not_ready: 503,
  store_unavailable: 503,
  store_full: 507,
} as const;
export type ProblemCode = keyof typeof PROBLEM_STATUSES;

/** A rejected request, sent as RFC 9457 problem JSON. */
export class ProblemException extends Error {
  override readonly name = 'ProblemException';
  status: number;
  /** Further members of the problem JSON. */
  extensions: object | undefined;

  constructor(
    readonly code: ProblemCode | CardErrorCode,
    detail: string,
    readonly retryAfterSeconds?: number,
  ) {
    super(detail);
    this.status = PROBLEM_STATUSES[code as ProblemCode];
  }

  toJSON(): ProblemDetails {
    const { status, code, message: detail } = this;
    return { type: 'about:blank', title: STATUS_CODES[status]!, status, detail, code, ...this.extensions };
  }
}
