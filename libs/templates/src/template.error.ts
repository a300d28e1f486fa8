import { CardError } from '#contracts';

/** The template or its data is invalid, or exceeds a limit. The message is shown to the template's author. */
export class TemplateError extends CardError {
  /** Counted from 1. Set when the cause has a position in the template. */
  readonly position: { line: number; column: number } | undefined;

  constructor(
    message: string,
    { position, retryAfterMs }: Partial<Pick<TemplateError, 'position' | 'retryAfterMs'>> = {},
  ) {
    super('template_error', message, { retryAfterMs });
    this.position = position;
  }

  static atPosition(position: { line: number; column: number }, reason: string): TemplateError {
    return new TemplateError(`Line ${position.line}, column ${position.column}: ${reason}`, { position });
  }
}
