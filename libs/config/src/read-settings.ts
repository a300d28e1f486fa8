import type { z } from 'zod';
import type { SettingName } from './setting-names.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** An invalid setting. Its message names the setting and never repeats the value, which may be a secret. */
export class SettingError extends Error {
  override readonly name = 'SettingError';

  constructor(setting: string, reason: string) {
    super(`${setting}: ${reason}`);
  }
}

/** A blank value counts as unset, as does the `tcp://` address that Kubernetes injects as `<SERVICE>_PORT`. */
export function getVariable(env: Environment, name: string): string | undefined {
  const value = env[name]?.trim() || undefined;
  return name.endsWith('_PORT') && /^(tcp|udp|sctp):\/\//.test(value ?? '') ? undefined : value;
}

export function readSetting<T>(env: Environment, name: SettingName, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(getVariable(env, name));
  if (!parsed.success) throw new SettingError(name, parsed.error.issues[0]?.message ?? 'is not valid');
  return parsed.data;
}
