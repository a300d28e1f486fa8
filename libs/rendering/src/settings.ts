import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { accentColorSchema, readMaxImagePixels } from '#contracts';
import { type Environment, MIB, readSetting, secondsSchema, SettingError, integerSchema } from '#config';

const FONT_SIGNATURES = ['\0\x01\0\0', 'true', 'OTTO', 'ttcf', 'wOFF', 'wOF2'];

const fontFile = z
  .string()
  .transform((path, context): Buffer => {
    try {
      return readFileSync(path);
    } catch {
      context.addIssue({ code: 'custom', message: 'must be the path of a font file that can be read' });
      return z.NEVER;
    }
  })
  .refine((bytes) => FONT_SIGNATURES.includes(bytes.toString('latin1', 0, 4)), {
    error: 'must be a TTF, OTF, WOFF or WOFF2 font',
  });

function readConcurrency(env: Environment): number {
  const pool = readSetting(env, 'UV_THREADPOOL_SIZE', integerSchema(1, 1024).default(4));
  // One pool thread stays free for file I/O and zlib. One permit above the core count avoids idle cores between steps.
  const maxConcurrency = Math.max(2, pool - 1);
  const defaultConcurrency = Math.min(maxConcurrency, availableParallelism() + 1);
  const concurrency = readSetting(env, 'LINKCARD_DRAW_SLOTS', integerSchema(2, 1023).default(defaultConcurrency));
  if (concurrency <= maxConcurrency) return concurrency;
  throw new SettingError('LINKCARD_DRAW_SLOTS', `must be less than UV_THREADPOOL_SIZE, which is ${pool}`);
}

export function readDecoderLimits(env: Environment) {
  return {
    maxPixels: readMaxImagePixels(env),
    decodeMs: readSetting(env, 'LINKCARD_DECODE_SECONDS', secondsSchema(5, 60)),
    decodeBytes: readSetting(env, 'LINKCARD_DECODE_BYTES', integerSchema(128 * MIB, 16_384 * MIB).default(512 * MIB)),
  };
}

export function readRenderSettings(env: Environment) {
  return {
    concurrency: readConcurrency(env),
    accent: readSetting(env, 'LINKCARD_ACCENT_COLOR', accentColorSchema.default('auto')),
    font: readSetting(env, 'LINKCARD_FONT', fontFile.optional()),
    ...readDecoderLimits(env),
  };
}
export type RenderSettings = ReturnType<typeof readRenderSettings>;
