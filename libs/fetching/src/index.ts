export * from './job-deferred.error.ts';
export * from './fetcher.ts';
export * from './low-priority/low-priority-fetcher.ts';
export type * from './request.ts';
export * from './scheduling/shared-host-queues.ts';
export * from './settings.ts';
