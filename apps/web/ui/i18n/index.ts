import { signal } from '@preact/signals';
import { ENGLISH, type Messages } from './en.ts';
import { KOREAN } from './ko.ts';

const STORAGE_NAME = 'linkcard.language';
const messages = signal((localStorage.getItem(STORAGE_NAME) ?? navigator.language).startsWith('ko') ? KOREAN : ENGLISH);

/** The messages in the page's language. A component that calls this is rendered again when the language changes. */
export const t = (): Messages => messages.value;

export function switchLanguage(): void {
  messages.value = messages.value === KOREAN ? ENGLISH : KOREAN;
  localStorage.setItem(STORAGE_NAME, messages.value.tag);
}
