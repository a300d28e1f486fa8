import { totalmem } from 'node:os';
import { z } from 'zod';
import { type Environment, integerSchema, MIB, readSetting, secondsSchema } from '#config';
import { readLeaseMs } from '#contracts';

export function readServiceSettings(env: Environment) {
  return {
    host: readSetting(env, 'HOST', z.string().default('127.0.0.1')),
    port: readSetting(env, 'PORT', integerSchema(0, 65_535).default(8080)),
    drainMs: readSetting(env, 'LINKCARD_DRAIN_SECONDS', secondsSchema(25, 3600)),
    shutdownDelayMs: readSetting(env, 'LINKCARD_SHUTDOWN_DELAY_SECONDS', integerSchema(0, 300).default(0)) * 1000,
  };
}

export function readQuarantineSettings(env: Environment) {
  const memoryBytes = Math.min(process.constrainedMemory() || Infinity, totalmem());
  const maxBytes = integerSchema(256 * MIB, 2 ** 40).default(Math.max(256 * MIB, Math.floor(memoryBytes / 2)));
  return {
    leaseMs: readLeaseMs(env),
    freezeTimeoutMs: readSetting(env, 'LINKCARD_QUARANTINE_TIMEOUT_SECONDS', secondsSchema(10, 600)),
    maxBytes: readSetting(env, 'LINKCARD_QUARANTINE_BYTES', maxBytes),
  };
}
export type QuarantineSettings = ReturnType<typeof readQuarantineSettings>;
