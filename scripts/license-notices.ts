import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_DIRECTORY = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/** Returns the name, version and license texts of every package that has a module in the bundle. */
export function collectLicenseNotices(modulePaths: string[]): string {
  const directories = new Set(modulePaths.flatMap((path) => PACKAGE_DIRECTORY.exec(path)?.[0] ?? []));
  const notices = [...directories].map((directory) => {
    const read = (file: string) => readFileSync(join(directory, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json')) as Record<string, string>;
    const files = readdirSync(directory, { withFileTypes: true }).filter(
      (file) => file.isFile() && /^(licen[cs]e|notice|copying)/i.test(file.name),
    );
    return [`${name} ${version} (${license})`, ...files.map((file) => read(file.name))].join('\n\n');
  });
  return notices.sort().join(`\n${'-'.repeat(80)}\n`);
}
