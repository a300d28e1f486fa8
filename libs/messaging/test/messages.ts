import {
  createEmptyPreview,
  type FetchJob,
  renderOptionsSchema,
  type RenderJob,
  type Result,
  type JobLease,
  type TemplateJob,
} from '#contracts';

function createLease(cardId: string, changes: Partial<JobLease> = {}): JobLease {
  const sentAt = Date.now();
  const fixed = { generation: 1, lane: 'live', suspect: false, traceparent: null } as const;
  return { cardId, sentAt, leaseEndsAt: sentAt + 120_000, ...fixed, ...changes };
}

export function createFetchJob(cardId: string, changes?: Partial<JobLease>): FetchJob {
  const renderOptions = renderOptionsSchema.parse({});
  return {
    lease: createLease(cardId, changes),
    url: 'http://127.0.0.1/',
    language: 'en',
    renderOptions,
    wasPreempted: false,
  };
}

export function createRenderJob(
  cardId: string,
  sourceImage: Uint8Array | null = null,
  changes?: Partial<JobLease>,
): RenderJob {
  return {
    lease: createLease(cardId, changes),
    renderOptions: renderOptionsSchema.parse({}),
    preview: { ...createEmptyPreview('http://127.0.0.1/'), title: `카드 ${cardId}` },
    sourceImage,
    icon: null,
    pictureFailed: false,
    placeholder: false,
    timings: { pageMs: 1.5 },
  };
}

export function createTemplateJob(changes: Partial<TemplateJob>): RenderJob {
  const source = { html: '-', width: 1200, height: 630 };
  const template = { client: 'app', name: 'post', source, data: {}, assets: [], language: 'en', hasPage: false };
  return { ...createRenderJob('a'), template: { ...template, ...changes } };
}

export function createDeferredResult(cardId: string, changes?: Partial<JobLease>): Result {
  return { kind: 'deferred', lease: createLease(cardId, changes), reason: 'host_busy', delayMs: 10 };
}
