import { availableParallelism } from 'node:os';
import { type Environment, integerSchema, MIB, readSetting, secondsSchema } from '#config';
import { readMaxImagePixels } from '#contracts';

export function readTemplateSettings(env: Environment) {
  const defaultProcesses = Math.min(4, availableParallelism()) + 1;
  return {
    timeoutMs: readSetting(env, 'LINKCARD_TEMPLATE_TIMEOUT_SECONDS', secondsSchema(3, 60)),
    maxBytes: readSetting(env, 'LINKCARD_TEMPLATE_BYTES', integerSchema(128 * MIB, 16_384 * MIB).default(384 * MIB)),
    maxProcesses: readSetting(env, 'LINKCARD_TEMPLATE_PROCESSES', integerSchema(2, 64).default(defaultProcesses)),
    maxPixels: readMaxImagePixels(env),
  };
}
export type TemplateSettings = ReturnType<typeof readTemplateSettings>;
