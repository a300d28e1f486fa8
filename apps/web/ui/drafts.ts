import { type Signal, signal } from '@preact/signals';

const PREFIX = 'linkcard.draft.';

/** A signal whose value survives a reload. A property that the stored value lacks takes its default. */
export function createDraft<Value extends object>(name: string, defaults: Value): Signal<Value> {
  const stored = JSON.parse(localStorage.getItem(PREFIX + name) ?? '{}') as Partial<Value>;
  const initial = { ...defaults, ...stored };
  const draft = signal(initial);
  draft.subscribe((value) => {
    if (value !== initial) localStorage.setItem(PREFIX + name, JSON.stringify(value));
  });
  return draft;
}

export function deleteDrafts(): void {
  for (const name of Object.keys(localStorage)) if (name.startsWith(PREFIX)) localStorage.removeItem(name);
}

export function patch<Value extends object>(target: Signal<Value>, changes: Partial<Value>): void {
  target.value = { ...target.peek(), ...changes };
}
