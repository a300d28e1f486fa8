import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);
const root = dirname(require.resolve('#package'));

export const { version } = require('#package') as { version: string };

/** A path inside the installed package, the same from the source and from the build. */
export function resolvePackagePath(...parts: string[]): string {
  return join(root, ...parts);
}

/** The built form of `<name>.entry.ts`, to start as a process or a thread. */
export function resolveEntryPath(name: string): string {
  return resolvePackagePath('dist', `${name}.js`);
}
