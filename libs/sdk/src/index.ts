// For the CLI. The package's public exports are in index.entry.ts.
export * from './admin-client.ts';
export * from './client.ts';
export * from './connection.ts';
export * from './options.ts';
export * from './template-options.ts';
