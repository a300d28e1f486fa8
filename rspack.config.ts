// The configuration of `nest build`. One build produces every service, so that they share their chunks.
import { globSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, resolve } from 'node:path';
import { type Configuration, type ExternalItemFunctionData, rspack, type RuleSetRule } from '@rspack/core';
import { consentRulesPlugin, createLicenseNoticesPlugin, startScriptsPlugin } from './scripts/rspack-plugins.ts';

/** These load native addons or other files relative to their own directory, so they cannot be bundled. */
const EXTERNAL_PACKAGES = [
  'sharp',
  '@julusian/jpeg-turbo',
  '@takumi-rs/core',
  'jimp',
  '@embedpdf/pdfium',
  '@grpc/grpc-js',
];

/** Nest's console logger, which pino replaces, refers to `Headers` here and so loads all of undici at each start. */
const OMITTED_MODULES = { [resolve('node_modules/@nestjs/common/services/utils/redact.util.js')]: false as const };

/** An `import` of a built-in module evaluates its lazy exports. For `node:http`, that loads all of undici. */
function requireBuiltin({ request }: ExternalItemFunctionData) {
  return Promise.resolve(request && isBuiltin(request) ? `node-commonjs ${request}` : undefined);
}

/** Packages import optional peers that linkcard never loads. An unresolved import in our own code is still an error. */
async function externalizeMissingPeer({ context, request, dependencyType, getResolve }: ExternalItemFunctionData) {
  if (!context?.includes('node_modules') || !request || request.startsWith('.')) return undefined;
  const resolveRequest = getResolve!() as (context: string, request: string) => Promise<string>;
  return resolveRequest(context, request).then(
    () => undefined,
    // A require() must stay lazy: as an import, it would be hoisted and fail when its chunk loads.
    () => (dependencyType === 'commonjs' ? `node-commonjs ${request}` : true),
  );
}

const typescriptRule: RuleSetRule = {
  test: /\.ts$/,
  type: 'javascript/esm',
  loader: 'builtin:swc-loader',
  options: {
    jsc: {
      target: 'es2024',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true, decoratorMetadata: true, verbatimModuleSyntax: true },
    },
  },
};

/** An app then loads only the modules of a library's index that it uses. */
const unusedModulesRule: RuleSetRule = { include: resolve('libs'), sideEffects: false };

const jsxRule: RuleSetRule = {
  ...typescriptRule,
  test: /\.tsx$/,
  options: {
    jsc: {
      target: 'es2024',
      parser: { syntax: 'typescript', tsx: true },
      transform: { react: { runtime: 'automatic', importSource: 'preact' } },
    },
  },
};

/** V8 keeps a module's source in memory, at one byte per character if it is ASCII. Names and lines stay readable. */
const commentRemover = new rspack.SwcJsMinimizerRspackPlugin({
  minimizerOptions: { minify: false, compress: false, mangle: false, format: { comments: false, asciiOnly: true } },
});

// `x.entry.ts` starts a process or a thread, or is the library, and is built to `dist/x.js`.
const entryPaths = globSync('{apps,libs}/*/src/**/*.entry.ts');

const server: Configuration = {
  mode: 'production',
  target: 'node24',
  devtool: false,
  entry: Object.fromEntries(entryPaths.map((path) => [basename(path, '.entry.ts'), resolve(path)])),
  output: {
    module: true,
    library: { type: 'module' },
    filename: '[name].js',
    chunkFilename: 'chunks/[name].js',
    clean: { keep: 'page' },
  },
  // Other packages are bundled, which halves a service's start-up time.
  externals: [...EXTERNAL_PACKAGES, requireBuiltin, externalizeMissingPeer],
  externalsPresets: { node: false },
  resolve: { alias: OMITTED_MODULES, extensionAlias: { '.js': ['.js', '.ts'] } },
  module: {
    rules: [typescriptRule, unusedModulesRule],
    parser: { javascript: { importMeta: false, url: false, worker: false } },
  },
  node: false,
  optimization: { nodeEnv: false, minimizer: [commentRemover] },
  performance: false,
  // A package's dynamic require is not ours to fix.
  ignoreWarnings: [{ module: /node_modules/ }],
  plugins: [consentRulesPlugin, createLicenseNoticesPlugin('@duckduckgo/autoconsent'), startScriptsPlugin],
};

const ui: Configuration = {
  mode: 'production',
  target: 'web',
  devtool: false,
  entry: ['./apps/web/ui/styles/index.css', './apps/web/ui/main.tsx'],
  output: { path: resolve('dist/page'), cssFilename: 'style.css', clean: true },
  externals: [],
  externalsPresets: {},
  module: { rules: [typescriptRule, jsxRule, { test: /\.css$/, type: 'css' }] },
  // The default also minimizes CSS, and rewrites `light-dark()` for older browsers.
  optimization: { minimizer: [new rspack.SwcJsMinimizerRspackPlugin()] },
  plugins: [
    new rspack.CopyRspackPlugin({ patterns: [{ from: 'apps/web/ui/static', info: { minimized: true } }] }),
    createLicenseNoticesPlugin(),
  ],
};

export default [server, ui];
