import { batch, effect, signal } from '@preact/signals';
import type { Caller, Status } from '#contracts';
import { deleteDrafts } from '../drafts.ts';
import { sleep } from '../time.ts';
import { ApiError, clientEvents, requestJson } from './client.ts';
import { waitUntilOnline } from './connection.ts';
import { isAdminKeyRejected, keys, storeKeys } from './keys.ts';

/** What the stored keys allow. A `visitor` has no key on a public service. */
export interface Session {
  access: 'client' | 'visitor' | 'none';
  clientName: string | null;
  adminName: string | null;
}

/** Null while the keys are being checked. The views hold their state only for one value of it. */
export const session = signal<Session | null>(null);
export const traceUrl = signal<string | null>(null);
/** Null while the key dialog is closed. */
export const keyDialog = signal<{ error?: ApiError } | null>(null);

/** The only characters that a key can have. `fetch` throws for some others. */
const KEY_PATTERN = /^[!-~]+$/;

const fetchCaller = (key: string | null) => requestJson<Caller>('/v1/caller', { key });

/** Stores `input` if the service accepts it, and otherwise rejects with an `ApiError`. */
export async function addKey(input: string): Promise<void> {
  const key = input.trim();
  const keyError = new ApiError({ code: 'key_rejected', detail: 'That key was refused.' });
  if (!KEY_PATTERN.test(key)) throw keyError;
  const caller = await fetchCaller(key).catch((error: ApiError) => {
    throw error.code === 'unauthorized' || error.code === 'forbidden' ? keyError : error;
  });
  // A service without client keys ignores an unknown one.
  if (caller.key === null) throw keyError;
  storeKeys({ [caller.key]: key });
}

export function forgetKeys(): void {
  batch(() => {
    session.value = null;
    storeKeys({ client: null, admin: null });
  });
  deleteDrafts();
}

/** Retries until the service responds. */
async function checkKey(key: string | null): Promise<Caller | 'unauthorized' | 'forbidden'> {
  if (key && !KEY_PATTERN.test(key)) return 'unauthorized';
  for (;;) {
    try {
      return await fetchCaller(key);
    } catch (error) {
      const { code } = error as ApiError;
      if (code === 'unauthorized' || code === 'forbidden') return code;
      await Promise.all([waitUntilOnline(), sleep(1000)]);
    }
  }
}

async function loadSession(): Promise<void> {
  const checkedKeys = keys.peek();
  const [client, admin] = await Promise.all([
    checkKey(checkedKeys.client),
    checkedKeys.admin && checkKey(checkedKeys.admin),
  ]);
  if (checkedKeys !== keys.peek()) return;
  isAdminKeyRejected.value = typeof admin === 'string';
  const isVisitor = client === 'forbidden' && !checkedKeys.client;
  const isClient = typeof client === 'object' && client.key !== 'admin';
  const next: Session = {
    access: isClient ? 'client' : isVisitor ? 'visitor' : 'none',
    clientName: isClient ? client.name : null,
    adminName:
      [admin, client].find((caller): caller is Caller => Boolean((caller as Caller | null)?.isAdmin))?.name ?? null,
  };
  if (JSON.stringify(next) !== JSON.stringify(session.peek())) session.value = next;
  const status = isClient
    ? await requestJson<Status>('/v1/status', { key: checkedKeys.client }).catch(() => null)
    : null;
  traceUrl.value = status?.traceUrl ?? null;
}

export function startSession(): void {
  effect(() => {
    if (keys.value) void loadSession();
  });
  let reloading: Promise<void> | undefined;
  clientEvents.addEventListener('unauthorized', () => {
    reloading ??= loadSession().finally(() => (reloading = undefined));
  });
}
