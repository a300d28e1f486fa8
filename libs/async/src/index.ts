export * from './adaptive-rate.ts';
export * from './backoff.ts';
export * from './batch-by-iteration.ts';
export * from './lane-semaphore.ts';
export * from './token-bucket.ts';
export * from './with-timeout.ts';
export * from './chunk.ts';
export * from './run-concurrently.ts';
