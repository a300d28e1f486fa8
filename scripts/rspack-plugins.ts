import { fileURLToPath } from 'node:url';
import { type Compilation, type Compiler, type Module, NormalModule, sources } from '@rspack/core';
import nestCli from '../nest-cli.json' with { type: 'json' };
import { collectConsentRules } from './consent-rules.ts';
import { collectLicenseNotices } from './license-notices.ts';

function createAssetsPlugin(name: string, getAssets: (compilation: Compilation) => Record<string, string>) {
  return (compiler: Compiler) =>
    compiler.hooks.thisCompilation.tap(name, (compilation) =>
      compilation.hooks.processAssets.tap(name, () => {
        for (const [path, text] of Object.entries(getAssets(compilation))) {
          compilation.emitAsset(path, new sources.RawSource(text));
        }
      }),
    );
}

const getResourcePath = (module: Module) => (module instanceof NormalModule ? [module.resource] : []);

/** `otherPackages` have content in the output without being modules of the build. */
export const createLicenseNoticesPlugin = (...otherPackages: string[]) =>
  createAssetsPlugin('license notices', ({ modules }) => ({
    'THIRD-PARTY-LICENSES.txt': collectLicenseNotices([
      ...[...modules].flatMap(getResourcePath),
      ...otherPackages.map((name) => fileURLToPath(import.meta.resolve(name))),
    ]),
  }));

export const consentRulesPlugin = createAssetsPlugin('consent rules', () => ({
  'consent-rules.json': JSON.stringify(collectConsentRules()),
}));

/** `nest start APP` runs the app's `entryFile`, `dist/start/COMMAND.js`, which runs `linkcard COMMAND`. */
export const startScriptsPlugin = createAssetsPlugin('start scripts', () => {
  const entryFiles = Object.values(nestCli.projects).flatMap((project) =>
    'entryFile' in project ? project.entryFile : [],
  );
  return Object.fromEntries(
    entryFiles.map((entryFile) => [
      `${entryFile}.js`,
      `process.argv.splice(2, 0, '${entryFile.replace('start/', '')}');\nawait import('../cli.js');\n`,
    ]),
  );
});
