import { readFileSync, globSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

/** `path` is a directory or a glob pattern, of `.html` and `.html.gz` files. */
export function readSavedPages(path: string): Buffer[] {
  const pattern = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, '*') : path;
  const files = globSync(pattern).filter((file) => /\.html?(\.gz)?$/i.test(file));
  if (files.length === 0) throw new Error(`--pages ${path} matches no .html or .html.gz file.`);
  return files.sort().map((file) => (/\.gz$/i.test(file) ? gunzipSync(readFileSync(file)) : readFileSync(file)));
}
