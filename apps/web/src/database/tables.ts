import type { CardStatus, Format, JavascriptMode, Lane, RenderOptions } from '#contracts';

type Json = string;
type Bit = 0 | 1;
/** Epoch milliseconds. */
type Time = number;

/** A fetched page, shared by all its cards. Its row is written with its first result. */
export interface PageRow {
  /** A hash of the client and the normalized URL. */
  url_key: string;
  /** The options that affect the fetch, such as the language. */
  variant: string;
  /** The number of successful fetches. */
  version: number;
  preview: Json | null;
  /** `PageDetails`. Null for a page that was migrated from format 1. */
  details: Json | null;
  browser_error: Json | null;
  fetched_at: Time;
  fresh_until: Time;
  /** The `CardErrorData` of the last fetch. Until `failed_until`, new cards get it without a request. */
  error: Json | null;
  failed_until: Time;
}

export type JobReason =
  /** Neither the card nor its page has usable content. */
  | 'create'
  /** The card has no content, and its page is fresh. */
  | 'reuse'
  /** A caller sent `refresh`. */
  | 'refresh'
  /** The card was requested after `fresh_until`. */
  | 'renew'
  /** The card is served, and its page was cut off or its icon was late. */
  | 'complete'
  /** Another card fetched a newer version of the page. */
  | 'rerender';

/** One rendition of a page, and its job. */
export interface CardRow {
  id: string;
  client: string;
  /** With `variant` it is the card's key, and with `page_variant` its page's. */
  url_key: string;
  variant: string;
  page_variant: string;
  url: string;
  /** The URL as the caller spelled it, if that differs from `url`. */
  request_url: string | null;
  /** With its port. */
  host: string;
  /** See `getHostKey`. */
  host_key: string;
  language: string;
  javascript: JavascriptMode;
  layout: RenderOptions['layout'];
  render_options: Json;
  created_at: Time;

  status: CardStatus;
  preview: Json | null;
  redirects: Json | null;
  /** The host key of `preview.url`, if it differs from `host_key`. */
  final_host_key: string | null;
  /** A `StoredImage`. On a failed card it is the placeholder, once `/v1/render` has requested it. */
  image: Json | null;
  image_hash: string | null;
  icon_hash: string | null;
  picture_failed: Bit;
  image_error: Json | null;
  /** `SourceOrigins`, which the blocklist is matched against. */
  source_origins: Json | null;
  browser_error: Json | null;
  /** On a ready card, the error of the last refresh. */
  error_code: string | null;
  error_message: string | null;
  timings: Json;
  fresh_until: Time;
  updated_at: Time;
  read_at: Time;

  /** The number of jobs started for this card. A result of another generation is ignored. */
  generation: number;
  job_reason: JobReason;
  /** The job fetches the page if the stored version is lower. */
  required_version: number;
  accepted_at: Time;
  traceparent: string | null;
  /** Null if there is no job. A `waiting` job depends on another card's fetch of the same page. */
  job_state: 'due' | 'scheduled' | 'leased' | 'waiting' | null;
  /** When a job in any other state becomes due. */
  job_due_at: Time | null;
  /** The sort key of a client's due jobs. */
  sort_key: number;
  /** The lane in which the card was requested. Repeated attempts use the bulk queue regardless. */
  lane: Lane;
  retries: number;
  /** The card's `retry` field. */
  retry: Json | null;
  expired_leases: number;
  /** When the job was first deferred because its host was down. */
  deferred_at: Time | null;
  suspect: Bit;
  was_preempted: Bit;
  timed_out: Bit;
}

export interface StoredImage {
  hash: string;
  format: Format;
  width: number;
  height: number;
}

export interface ImageRow {
  hash: string;
  format: Format;
  size: number;
  read_at: Time;
  /** Exactly one of these two is set. */
  object_key: string | null;
  bytes: Uint8Array | null;
}

export interface BatchItemRow {
  batch_id: string;
  position: number;
  /** As it was sent. It is JSON because PostgreSQL rejects a NUL in text. */
  url: Json;
  card_id: string | null;
  /** Why the item has no card. */
  error_code: string | null;
  error_message: string | null;
  /** These three are set only until the item has a card or an error. Items of one card have the same `sort_key`. */
  url_key: string | null;
  sort_key: number | null;
  /** `ItemTemplate`, if the item has its own data. */
  template: Json | null;
}

export interface BatchRow {
  id: string;
  client: string;
  total: number;
  created_at: Time;
  /** `BatchOptions`, until the batch is expanded. */
  options: Json | null;
}

export interface DeliveryRow {
  id: string;
  client: string;
  card_id: string;
  reference: Json;
  /** Null until the card is finished. */
  due_at: Time | null;
  attempts: number;
}

/** A client's template, whose `bytes` are its HTML, or one of its assets. */
export interface TemplateFileRow {
  client: string;
  kind: 'template' | 'asset';
  name: string;
  /** Of the content and the dimensions. */
  hash: string;
  /** Random for each change, so that restoring earlier content does not restore an earlier card key. */
  revision: string;
  content_type: string;
  size: number;
  /** Null for an asset. */
  width: number | null;
  height: number | null;
  bytes: Uint8Array;
}

export interface Tables {
  migrations: { version: number };
  pages: PageRow;
  renditions: CardRow;
  images: ImageRow;
  /** Every image that a card has had, so that an image URL works until the card is deleted. */
  card_images: { card_id: string; hash: string };
  /** Objects in the bucket that no image refers to. */
  stray_objects: { object_key: string; due_at: Time };
  batches: BatchRow;
  batch_items: BatchItemRow;
  deliveries: DeliveryRow;
  template_files: TemplateFileRow;
  blocked_hosts: { host: string; created_by: string; created_at: Time };
  /** Maintained by triggers. A client's total is the sum of its shards. */
  store_usage: { client: string; shard: number; cards: number; images: number; bytes: number };
  /** A transient job's `Result` as MessagePack, on its way to the replica that waits for it. */
  transient_results: { id: string; result: Uint8Array; expires_at: Time };
  rate_windows: { subject: string; ends_at: Time; used: number };
}
