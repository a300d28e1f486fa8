import { SettingError } from './read-settings.ts';

/** Reports a failed `listen` call as an error in `setting`, the variable that holds `port`. */
export function createListenError(setting: string, host: string, port: number, { code }: NodeJS.ErrnoException) {
  return new SettingError(setting, `cannot listen on port ${port} of ${host} (${code})`);
}
