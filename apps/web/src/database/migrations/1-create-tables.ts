import { type ColumnDefinitionBuilder, CompiledQuery, sql } from 'kysely';
import type { Migration } from './migration.ts';

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const primary = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey();

/** Store format 1, which release 0.1.0 wrote. */
export const createTables: Migration = ({ schema }, engine) => [
  schema
    .createTable('cards')
    .addColumn('id', 'text', primary)
    .addColumn('client', 'text', required)
    .addColumn('url_key', 'text', required)
    .addColumn('variant', 'text', required)
    .addColumn('url', 'text', required)
    .addColumn('host', 'text', required)
    .addColumn('language', 'text', required)
    .addColumn('layout', 'text', required)
    .addColumn('theme', 'text', required)
    .addColumn('format', 'text', required)
    .addColumn('width', 'integer', required)
    .addColumn('status', 'text', required)
    .addColumn('preview', 'text')
    .addColumn('image', 'text')
    .addColumn('icon_hash', 'text')
    .addColumn('picture_failed', 'integer', required)
    .addColumn('error_code', 'text')
    .addColumn('error_message', 'text')
    .addColumn('timings', 'text', required)
    .addColumn('fresh_until', 'bigint', required)
    .addColumn('updated_at', 'bigint', required)
    .addColumn('read_at', 'bigint', required)
    .addColumn('generation', 'integer', required)
    .addColumn('accepted_at', 'bigint', required)
    .addColumn('traceparent', 'text')
    .addColumn('work', 'text')
    .addColumn('work_at', 'bigint')
    .addColumn('turn', 'bigint', required)
    .addColumn('lane', 'text', required)
    .addColumn('retries', 'integer', required)
    .addColumn('suspect', 'integer', required)
    .addColumn('gave_way', 'integer', required)
    .addUniqueConstraint('cards_key', ['url_key', 'variant']),
  schema.createIndex('cards_updated').on('cards').columns(['status', 'updated_at']),
  schema.createIndex('cards_timed').on('cards').column('work_at').where('work_at', 'is not', null),
  schema
    .createIndex('cards_due')
    .on('cards')
    .columns(['client', 'turn', 'host', 'layout', 'gave_way'])
    .where(sql.ref('work'), '=', 'due'),

  schema
    .createTable('images')
    .addColumn('hash', 'text', primary)
    .addColumn('format', 'text', required)
    .addColumn('size', 'integer', required)
    .addColumn('read_at', 'bigint', required)
    .addColumn('object_key', 'text')
    .addColumn('bytes', 'bytea'),
  // Compressing an image would take half of PostgreSQL's CPU time per card.
  ...(engine === 'postgres' ? [CompiledQuery.raw('alter table images alter column bytes set storage external')] : []),
  // With `size`, so that the store can be measured without reading the images.
  schema.createIndex('images_read').on('images').columns(['read_at', 'size']),
  schema
    .createTable('card_images')
    .addColumn('card_id', 'text', required)
    .addColumn('hash', 'text', required)
    .addPrimaryKeyConstraint('card_images_key', ['card_id', 'hash']),
  schema.createIndex('card_images_hash').on('card_images').column('hash'),
  schema.createTable('stray_objects').addColumn('object_key', 'text', primary).addColumn('due_at', 'bigint', required),

  schema
    .createTable('batches')
    .addColumn('id', 'text', primary)
    .addColumn('client', 'text', required)
    .addColumn('total', 'integer', required)
    .addColumn('created_at', 'bigint', required),
  schema
    .createTable('batch_items')
    .addColumn('batch_id', 'text', required)
    .addColumn('position', 'integer', required)
    .addColumn('url', 'text', required)
    .addColumn('card_id', 'text')
    .addColumn('refusal', 'text')
    .addPrimaryKeyConstraint('batch_items_key', ['batch_id', 'position']),

  schema
    .createTable('deliveries')
    .addColumn('id', 'text', primary)
    .addColumn('client', 'text', required)
    .addColumn('card_id', 'text', required)
    .addColumn('reference', 'text', required)
    .addColumn('due_at', 'bigint')
    .addColumn('attempts', 'integer', required),
  schema.createIndex('deliveries_card').on('deliveries').column('card_id'),
  schema.createIndex('deliveries_due').on('deliveries').columns(['client', 'due_at']),

  schema
    .createTable('rate_windows')
    .addColumn('subject', 'text', required)
    .addColumn('ends_at', 'bigint', required)
    .addColumn('used', 'integer', required)
    .addPrimaryKeyConstraint('rate_windows_key', ['ends_at', 'subject']),
];
