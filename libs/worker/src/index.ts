export * from './lifecycle/app.ts';
export * from './lifecycle/run-service.ts';
export * from './lifecycle/start-worker.ts';
export * from './load-gauges.ts';
export * from './nest-logger.ts';
export * from './quarantine/run-sandbox.ts';
export * from './thread/run-stage-thread.ts';
export { StageThread } from './thread/stage-thread.ts';
export { readQuarantineSettings, readServiceSettings } from './settings.ts';
