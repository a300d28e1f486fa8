import { readFile } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import type { Card } from '#contracts';
import { ApiError, type ListOptions } from '#sdk';
import { readUnicodeFile, TEMPLATE_EXTENSION } from '../files.ts';
import { createCliClient } from '../settings.ts';
import { readSizeFlags } from '../template-flags.ts';
import { formatSafeJson, print, printJson, warn } from '../terminal.ts';

export interface ServerFlags {
  server?: string;
}

export interface ListFlags extends ServerFlags, Omit<ListOptions, 'limit'> {
  allClients?: boolean;
  client?: string;
  limit?: string;
  json?: boolean;
}

const MAX_PAGE_SIZE = 1000;

export async function listCards({ server, allClients, json, limit = '100', ...filters }: ListFlags): Promise<void> {
  const client = createCliClient(server);
  let remaining = limit === 'all' ? Infinity : Number(limit);
  let cursor = filters.cursor;
  do {
    const query = { ...filters, cursor, limit: Math.min(remaining, MAX_PAGE_SIZE) };
    const page = await (allClients || filters.client ? client.admin.listCards(query) : client.listCards(query));
    for (const card of page.items as (Card & { client?: string })[]) {
      const columns = [card.id, card.client, card.error?.code ?? card.status, card.url ?? '-', card.preview?.title];
      print(json ? formatSafeJson(card, 0) : columns.filter(Boolean).join('  '));
    }
    remaining -= page.items.length;
    cursor = page.next ?? undefined;
  } while (cursor && remaining > 0);
  if (cursor) warn(`linkcard: There are more cards. Pass --limit all, or --cursor ${cursor}`);
}

export async function printStatus({ server }: ServerFlags): Promise<void> {
  printJson(await createCliClient(server).getStatus());
}

export async function purgeHost(host: string, { server }: ServerFlags): Promise<void> {
  const { deleted } = await createCliClient(server).admin.purgeHost(host);
  print(`Deleted ${deleted} cards of ${host} and its subdomains.`);
}

export async function blockHost(host: string | undefined, { server }: ServerFlags): Promise<void> {
  const { admin } = createCliClient(server);
  if (host !== undefined) return admin.blockHost(host);
  for (const blocked of await admin.listBlockedHosts())
    print(`${blocked.host}  ${blocked.createdBy ?? 'LINKCARD_DENY_HOSTS'}`);
}

export function unblockHost(host: string, { server }: ServerFlags): Promise<void> {
  return createCliClient(server).admin.unblockHost(host);
}

export async function uploadFiles(paths: string[], flags: ServerFlags & { width?: string; height?: string }) {
  const client = createCliClient(flags.server);
  const uploadFile = async (path: string) => {
    if (!TEMPLATE_EXTENSION.test(path))
      return `asset:${(await client.putAsset(basename(path), await readFile(path))).name}`;
    const source = { html: readUnicodeFile(path), ...readSizeFlags(flags) };
    const { name, warnings } = await client.putTemplate(basename(path, extname(path)), source);
    for (const warning of warnings) warn(`linkcard: ${path}: ${warning}`);
    return `template ${name}`;
  };
  for (const path of paths) {
    try {
      print(await uploadFile(path));
    } catch (error) {
      if (error instanceof ApiError) error.message = `${path}: ${error.message}`;
      throw error;
    }
  }
}
