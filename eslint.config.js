import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const forbidImports = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

const APP_IMPORTS = {
  regex: '\\.\\./(apps/)?(web|fetcher|browser|renderer|operator|cli)/src/',
  message: 'Only the CLI imports apps.',
};

/** The directories of apps/web/src. Each may import only earlier ones. An unlisted one may import all of these. */
const WEB_MODULES = [
  ...['database', 'timing', 'http', 'auth'],
  ...['blocklist', 'card-store', 'images', 'templates', 'webhooks', 'jobs'],
  ...['cards', 'events', 'batches'],
];

const forbidLaterModules = (files, allowedModules) => ({
  files: [files],
  ignores: ['**/*.spec.ts'],
  rules: forbidImports(APP_IMPORTS, {
    regex: `^\\.\\./(?!(${[...allowedModules.map((name) => `${name}/`), 'settings\\.ts'].join('|')}))`,
    message: 'A module may import only those before it in WEB_MODULES, in eslint.config.js.',
  }),
});

export default defineConfig(
  { ignores: ['dist', '.tools', '.cache'] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['bench/peers/apps/*.js'], languageOptions: { globals: globals.browser } },
  {
    files: ['{apps,libs,bench,scripts}/**/*.{ts,tsx}'],
    ignores: ['**/*.spec.ts', '**/test/**', 'bench/peers/**'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: ['{apps,libs}/*/src/**/*.ts'],
    ignores: ['apps/cli/**', '**/*.spec.ts'],
    rules: forbidImports(APP_IMPORTS),
  },
  forbidLaterModules('apps/web/src/*/*.ts', WEB_MODULES),
  WEB_MODULES.map((name, index) => forbidLaterModules(`apps/web/src/${name}/*.ts`, WEB_MODULES.slice(0, index))),
  {
    files: ['**/*.spec.ts', '**/test/**'],
    languageOptions: { globals: globals.jest },
    rules: { '@typescript-eslint/no-explicit-any': 'off' },
  },
  {
    files: ['apps/cli/src/batch/*.ts'],
    rules: {
      '@typescript-eslint/no-unused-expressions': ['error', { allowTaggedTemplates: true }],
    },
  },
);
