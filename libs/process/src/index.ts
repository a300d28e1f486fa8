export * from './supervisor.ts';
export * from './procfs.ts';
export * from './priority.ts';
export * from './scheduling-policy.ts';
export * from './thread-priority.ts';
