export * from './read-settings.ts';
export * from './schemas.ts';
export * from './package-files.ts';
export * from './check-setting-names.ts';
export * from './setting-names.ts';
export * from './open-file-limit.ts';
export * from './listen-error.ts';
