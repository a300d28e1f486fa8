export * from './api.ts';
export * from './card.ts';
export * from './card-error.ts';
export * from './render-options.ts';
export * from './messages.ts';
export * from './normalize-url.ts';
export * from './preview.ts';
export * from './settings.ts';
