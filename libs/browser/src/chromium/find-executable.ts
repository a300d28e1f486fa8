import { statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { CardError } from '#contracts';
import type { BrowserSettings } from '../settings.ts';

/** The headless shells come first, because they use far less CPU per page. */
const EXECUTABLE_NAMES = [
  'chromium-headless-shell',
  'chrome-headless-shell',
  'chromium',
  'chromium-browser',
  'google-chrome',
];
const MACOS_PATHS = ['Chromium', 'Google Chrome'].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

/** Returns Chromium's path, or the error that says how to install it. */
export function findExecutable({ executablePath, searchPath }: BrowserSettings): string | CardError {
  const directories = searchPath.split(delimiter).filter(Boolean);
  const candidates = executablePath
    ? [resolve(executablePath)]
    : [...EXECUTABLE_NAMES.flatMap((name) => directories.map((directory) => join(directory, name))), ...MACOS_PATHS];
  const message = executablePath
    ? 'LINKCARD_BROWSER_PATH does not name a file. Set it to the Chromium executable.'
    : 'Chromium was not found. Install it (on Debian: apt install chromium-headless-shell), or set LINKCARD_BROWSER_PATH.';
  return candidates.find(isFile) ?? new CardError('browser_unavailable', message);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
