import { signal } from '@preact/signals';

/** An admin key cannot request cards, so the page holds one key of each kind. */
const STORAGE_NAMES = { client: 'linkcard.key', admin: 'linkcard.adminKey' };
type KeyKind = keyof typeof STORAGE_NAMES;

const readKeys = () => ({
  client: localStorage.getItem(STORAGE_NAMES.client),
  admin: localStorage.getItem(STORAGE_NAMES.admin),
});

export const keys = signal(readKeys());

export const isAdminKeyRejected = signal(false);

export function storeKeys(changes: Partial<Record<KeyKind, string | null>>): void {
  for (const [kind, key] of Object.entries(changes)) {
    if (key) localStorage.setItem(STORAGE_NAMES[kind as KeyKind], key);
    else localStorage.removeItem(STORAGE_NAMES[kind as KeyKind]);
  }
  keys.value = readKeys();
}

// Another tab changed a key.
addEventListener('storage', ({ key }) => {
  if (key === null || Object.values(STORAGE_NAMES).includes(key)) keys.value = readKeys();
});

export function selectKey(path: string): string | null {
  const { client, admin } = keys.peek();
  const prefersAdmin = /^\/v1\/(admin\/|status\b)/.test(path) && !isAdminKeyRejected.peek();
  return prefersAdmin ? (admin ?? client) : client;
}
