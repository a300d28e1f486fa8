import { signal } from '@preact/signals';
import type { InspectionRequest } from '#contracts';

export const VIEW_NAMES = ['cards', 'inspector', 'templates', 'status', 'admin', 'api'] as const;
export type ViewName = (typeof VIEW_NAMES)[number];

export const currentView = signal<ViewName>('cards');

// Input for a view, which resets the signal when it takes the value.
export const linkedUrls = signal<string | null>(null);
export const requestedInspection = signal<Partial<InspectionRequest> | null>(null);

/**
 * Applies the URL's fragment, which names the view and may carry `urls` and `key`. Browsers send no fragment to a
 * server. Returns the key.
 */
export function applyFragment(): string | null {
  // `URLSearchParams` would decode a `+` in a key as a space.
  const fragment = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B'));
  currentView.value = VIEW_NAMES.find((name) => fragment.has(name)) ?? 'cards';
  if (fragment.has('urls')) linkedUrls.value = fragment.get('urls');
  if (fragment.has('key') || fragment.has('urls')) history.replaceState(null, '', `#${currentView.value}`);
  return fragment.get('key');
}
