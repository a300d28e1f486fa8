import { CompiledQuery } from 'kysely';
import type { Engine, Migration } from './migration.ts';
import { createStoreUsage } from './store-usage.ts';

const UNKNOWN_IMAGE_ERROR = JSON.stringify({
  code: 'invalid_response',
  message: 'The image could not be loaded. Refresh the card to see the cause.',
});

const FOREIGN_KEYS = {
  renditions: ['image_hash', 'icon_hash'].map(
    (column) => `foreign key (id, ${column}) references card_images (card_id, hash) deferrable initially deferred`,
  ),
  card_images: [
    'foreign key (card_id) references renditions (id) on delete cascade',
    'foreign key (hash) references images (hash)',
  ],
};

/** SQL for `getHostKey` of a URL. */
export function selectHostKey(engine: Engine, url: string): string {
  if (engine === 'postgres') {
    return `left(reverse(rtrim(substring(${url} from '^https?://(\\[[^]]*\\]|[^/:?#]*)'), '.')), 253) || '.'`;
  }
  // Not a JavaScript function: node:sqlite retains each call's values until the statement ends.
  return `(with recursive
    after_scheme (text) as (select substr(${url}, instr(${url}, '//') + 2)),
    host (name) as (select rtrim(substr(text, 1,
      iif(text like '[%', instr(text, ']'), min(instr(text || '/', '/'), instr(text || ':', ':')) - 1)), '.')
      from after_scheme),
    reversal (rest, key) as (select substr(name, -253), '' from host
      union all select substr(rest, 2), substr(rest, 1, 1) || key from reversal where rest <> '')
    select key || '.' from reversal where rest = '')`;
}

/**
 * Store format 2. The table `cards` becomes `renditions` and `pages`. Because the old name is gone, every query of a
 * replica that still runs format 1 fails, so that replica can neither accept a card nor overwrite one.
 */
export const splitPagesFromCards: Migration = (_, engine) => {
  const isPostgres = engine === 'postgres';
  // Ranges of keys must follow byte order.
  const key = isPostgres ? 'text collate "C"' : 'text';
  // SQLite cannot add a constraint later. PostgreSQL checks one much faster after the rows are loaded.
  const inline = (constraints: string[]) => (isPostgres ? '' : `, ${constraints.join(', ')}`);
  // PostgreSQL's JSON parser rejects some escapes that a title may contain. `url` is the preview's first key.
  const finalUrl = isPostgres ? `substring(preview from '"url":"([^"]*)')` : `preview ->> 'url'`;
  const ifLinked = (hash: string) => `(select hash from card_images where card_id = cards.id and hash = ${hash})`;
  // Format 1 accepted host names that no DNS server resolves, and that overflow an index entry.
  const isUnresolvable = 'work is not null and length(host) > 260';

  const statements = [
    ...(isPostgres ? ['lock table cards, card_images in access exclusive mode'] : []),
    `update cards set status = 'failed', work = null, work_at = null, error_code = 'dns_failure',
      error_message = 'The host name is longer than 253 characters.' where ${isUnresolvable}`,
    `update deliveries set due_at = 0
      where due_at is null and exists (select 1 from cards where cards.id = card_id and work is null)`,

    'alter table card_images rename to old_card_images',
    'drop index card_images_hash',
    `create table card_images (card_id text not null, hash text not null,
      constraint card_images_primary_key primary key (card_id, hash) ${inline(FOREIGN_KEYS.card_images)})`,
    `create table renditions (
      id text not null primary key, client text not null, url_key text not null, variant text not null,
      page_variant text not null, url text not null, request_url text, host text not null, host_key ${key} not null,
      language text not null, javascript text not null default 'auto', layout text not null,
      render_options text not null, created_at bigint not null,
      status text not null, preview text, redirects text, final_host_key ${key}, image text, image_hash text,
      icon_hash text, picture_failed integer not null, image_error text, source_origins text,
      browser_error text, error_code text,
      error_message text, timings text not null, fresh_until bigint not null, updated_at bigint not null,
      read_at bigint not null,
      generation integer not null, job_reason text not null, required_version integer not null,
      accepted_at bigint not null, traceparent text, job_state text, job_due_at bigint, sort_key bigint not null,
      lane text not null, retries integer not null, retry text, expired_leases integer not null default 0,
      deferred_at bigint, suspect integer not null, was_preempted integer not null, timed_out integer not null default 0
      ${inline(FOREIGN_KEYS.renditions)})`,
    ...(isPostgres ? [] : ['pragma defer_foreign_keys = on']),
    `insert into card_images select card_id, hash from old_card_images as link
      where exists (select 1 from cards where id = card_id) and exists (select 1 from images where hash = link.hash)`,
    // A lease becomes due, because its message has the old format. Its generation ends with it.
    `insert into renditions (id, client, url_key, variant, page_variant, url, host, host_key, language, layout,
      render_options, created_at, status, preview, final_host_key, image, image_hash, icon_hash, picture_failed,
      image_error, error_code, error_message, timings, fresh_until, updated_at, read_at, generation, job_reason,
      required_version, accepted_at, traceparent, job_state, job_due_at, sort_key, lane, retries, suspect, was_preempted)
    select id, client, url_key, variant, language, url, host, ${selectHostKey(engine, 'url')}, language, layout,
      '{"layout":"' || layout || '","theme":"' || theme || '","format":"' || format || '","width":' || width || '}',
      accepted_at, status, preview,
      case when preview is not null then nullif(${selectHostKey(engine, finalUrl)}, ${selectHostKey(engine, 'url')}) end,
      image, ${ifLinked('substr(image, 10, 32)')}, ${ifLinked('icon_hash')}, picture_failed,
      case when picture_failed = 1 then '${UNKNOWN_IMAGE_ERROR}' end, error_code, error_message, timings, fresh_until,
      updated_at, read_at, generation + case when work = 'leased' then 1 else 0 end,
      case when status = 'ready' then 'refresh' else 'create' end, case when status = 'ready' then 2 else 1 end,
      accepted_at, traceparent, case when work = 'leased' then 'due' else work end,
      case when work = 'scheduled' then work_at end, turn, lane, retries,
      case when work = 'leased' then 1 else suspect end, gave_way
    from cards`,
    'drop table cards',
    'drop table old_card_images',

    'create unique index renditions_key on renditions (url_key, variant)',
    'create index renditions_updated on renditions (status, updated_at)',
    'create index renditions_timed on renditions (job_due_at, job_state, client, host) where job_due_at is not null',
    `create index renditions_due on renditions (client, lane, sort_key, host, layout, was_preempted)
      where job_state = 'due'`,
    'create index renditions_created on renditions (client, created_at, id)',
    `create index renditions_not_ready on renditions (client, status, created_at, id) where status <> 'ready'`,
    `create index renditions_error on renditions (client, error_code, created_at, id) where error_code is not null`,
    'create index renditions_host on renditions (host_key, created_at, id)',
    'create index renditions_final_host on renditions (final_host_key, created_at, id) where final_host_key is not null',
    'create index card_images_hash on card_images (hash)',
    ...(isPostgres ? Object.entries(FOREIGN_KEYS) : []).flatMap(([table, constraints]) =>
      constraints.map((constraint) => `alter table ${table} add ${constraint}`),
    ),

    `create table pages (url_key text not null, variant text not null, version integer not null, preview text,
      details text, browser_error text, fetched_at bigint not null, fresh_until bigint not null, error text,
      failed_until bigint not null, primary key (url_key, variant))`,
    // The newest ready card supplies the page. The other cards keep their own previews until the next fetch.
    `insert into pages (url_key, variant, version, preview, fetched_at, fresh_until, failed_until)
    select url_key, page_variant, 1, preview, updated_at, case when error_code is null then fresh_until else 0 end, 0
    from renditions as card where status = 'ready' and not exists (
      select 1 from renditions as newer
      where newer.url_key = card.url_key and newer.page_variant = card.page_variant and newer.status || '' = 'ready'
        and (newer.updated_at, newer.id) > (card.updated_at, card.id))`,

    `create table template_files (
      client text not null, kind text not null, name text not null, hash text not null, revision text not null,
      content_type text not null, size integer not null, width integer, height integer, bytes bytea not null,
      primary key (client, kind, name))`,
    `update renditions set required_version = 2 where job_state is not null and exists (select 1 from pages
      where url_key = renditions.url_key and variant = page_variant and pages.fresh_until < accepted_at)`,

    'alter table batches add column options text',
    'create index batches_unexpanded on batches (created_at) where options is not null',
    'alter table batch_items rename column refusal to error_message',
    'alter table batch_items add column error_code text',
    `update batch_items set error_code = 'invalid_url' where error_message is not null`,
    'alter table batch_items add column url_key text',
    'alter table batch_items add column sort_key bigint',
    'alter table batch_items add column template text',
    'create index batch_items_card on batch_items (card_id) where card_id is not null',
    'create index batch_items_unexpanded on batch_items (batch_id, sort_key) where sort_key is not null',

    `delete from deliveries where due_at is null and exists (select 1 from deliveries as other
      where other.card_id = deliveries.card_id and other.reference = deliveries.reference
        and other.due_at is null and other.id < deliveries.id)`,
    'create unique index deliveries_waiting on deliveries (card_id, reference) where due_at is null',

    'create table blocked_hosts (host text not null primary key, created_by text not null, created_at bigint not null)',
    'create table transient_results (id text not null primary key, result bytea not null, expires_at bigint not null)',
    ...createStoreUsage(engine),
  ];
  return statements.map((statement) => CompiledQuery.raw(statement));
};
