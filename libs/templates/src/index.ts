export * from './asset-references.ts';
export * from './built-in.ts';
export * from './settings.ts';
export * from './template-renderer.ts';
export * from './template.error.ts';
