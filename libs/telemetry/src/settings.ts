import { z } from 'zod';
import { type Environment, readSetting, urlSchema, integerSchema, type SettingName } from '#config';

const LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
const logLevel = z
  .string()
  .toLowerCase()
  .pipe(z.enum(LEVELS, { error: `must be one of ${LEVELS.join(', ')}` }));

export function readTelemetrySettings(env: Environment) {
  const text = (name: SettingName) => readSetting(env, name, z.string().optional());
  const endpoint = (name: SettingName) => readSetting(env, name, urlSchema('http', 'https').optional());
  const disabled = text('OTEL_SDK_DISABLED')?.toLowerCase() === 'true';
  const exporters = text('OTEL_TRACES_EXPORTER');
  const collector = endpoint('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') ?? endpoint('OTEL_EXPORTER_OTLP_ENDPOINT');
  return {
    logLevel: readSetting(env, 'LINKCARD_LOG_LEVEL', logLevel.default('info')),
    tracing: !disabled && exporters !== 'none' && (collector ?? exporters) !== undefined,
    metricsPort: readSetting(env, 'LINKCARD_METRICS_PORT', integerSchema(0, 65_535).optional()),
  };
}
