export { CardError, InvalidUrlError } from '#contracts';
export type {
  Asset,
  Batch,
  BatchInput,
  Card,
  CardErrorCode,
  CardList,
  Inspection,
  Preview,
  Status,
  Template,
  TemplatePreview,
} from '#contracts';
export { SettingError } from '#config';
export type { MadeCard, TemplateCard } from '#pipeline';
export type { AdminClient, ListOptions } from './admin-client.ts';
export { createClient } from './client.ts';
export type { BatchItem, CardEvent, Client, RequestOptions, WaitOptions } from './client.ts';
export { ApiError, type CallOptions, type ServerOptions } from './connection.ts';
export { card, createLinkcard, type Linkcard, preview, render, type RenderTemplateOptions } from './local.ts';
export { type LookOptions, OptionError, type PreviewOptions } from './options.ts';
