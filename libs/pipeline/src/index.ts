import type { Environment } from '#config';
import type { LocalPipeline } from './local-pipeline.ts';

export * from './card-content.ts';
export * from './retry-policy.ts';
export * from './template-steps.ts';
export type * from './local-pipeline.ts';

/** Imports the fetcher and the renderer on demand, because web and the API client need neither. */
export async function createLocalPipeline(env: Environment, defaultRetries?: number): Promise<LocalPipeline> {
  const { LocalPipeline } = await import('./local-pipeline.ts');
  return new LocalPipeline(env, defaultRetries);
}
