import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  INVALID_SPAN_CONTEXT,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { WorkerApp } from '#contracts';
import { redactUrlsIn, redactUrlsInText } from './redact-url.ts';

export type AppName = 'web' | 'operator' | WorkerApp;
export type { Attributes, Span };

export interface Tracing {
  /** Without `app`, the span belongs to the process's main app. */
  startSpan(name: string, options: SpanOptions, parent: Context, app?: AppName): Span;
  continueFrom(parent: Context, traceparent: string): Context;
}

const APP = createContextKey('linkcard app');
const NO_SPAN = trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
let tracing: Tracing | null = null;

export function useTracing(next: Tracing): void {
  tracing = next;
}

function startSpan(activeTracing: Tracing, name: string, attributes: Attributes | undefined, startTime?: number): Span {
  const parent = context.active();
  const options = { attributes: redactUrlsIn(attributes), startTime };
  return activeTracing.startSpan(name, options, parent, parent.getValue(APP) as AppName | undefined);
}

/** Runs `work` as a child of the active span, or as a new trace. */
export function withSpan<T>(name: string, attributes: Attributes, work: (span: Span) => Promise<T>): Promise<T> {
  if (!tracing) return work(NO_SPAN);
  const span = startSpan(tracing, name, attributes);
  return context.with(trace.setSpan(context.active(), span), async () => {
    try {
      return await work(span);
    } catch (error) {
      const message = redactUrlsInText(error instanceof Error ? error.message : String(error));
      span.setStatus({ code: SpanStatusCode.ERROR, message });
      throw error;
    } finally {
      span.end();
    }
  });
}

/** Adds a finished span to the active trace, if there is one. */
export function recordSpan(name: string, startEpochMs: number, endEpochMs: number, attributes?: Attributes): void {
  if (!tracing || !trace.getActiveSpan()) return;
  // The start may come from another machine's clock.
  startSpan(tracing, name, attributes, Math.min(startEpochMs, endEpochMs)).end(endEpochMs);
}

/** Runs `work` in the trace of `traceparent`, or in none. `app` sets the service name of its spans. */
export function withTraceparent<T>(traceparent: string | null | undefined, work: () => T, app?: AppName): T {
  if (!tracing) return work();
  const root = ROOT_CONTEXT.setValue(APP, app ?? context.active().getValue(APP));
  return context.with(traceparent ? tracing.continueFrom(root, traceparent) : root, work);
}

/** The active span as a W3C `traceparent`. Null when tracing is off. */
export function getActiveTraceparent(): string | null {
  return tracing && toTraceparent(trace.getActiveSpan());
}

/** Starts a trace with one instant span, and returns its `traceparent`. Null when tracing is off. */
export function startTrace(name: string, getAttributes: () => Attributes): string | null {
  if (!tracing) return null;
  const span = tracing.startSpan(name, { attributes: redactUrlsIn(getAttributes()) }, ROOT_CONTEXT);
  span.end();
  return toTraceparent(span);
}

function toTraceparent(span: Span | undefined): string | null {
  const ids = span?.spanContext();
  return ids && isSpanContextValid(ids) ? `00-${ids.traceId}-${ids.spanId}-0${ids.traceFlags & 1}` : null;
}
