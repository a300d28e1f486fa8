import { t } from './index.ts';

/** Creating a formatter costs far more than using it, and the history formats thousands of dates. */
function cacheByLanguage<Formatter>(create: (tag: string) => Formatter): () => Formatter {
  const formatters: Record<string, Formatter> = {};
  return () => (formatters[t().tag] ??= create(t().tag));
}

const getNumberFormat = cacheByLanguage((tag) => new Intl.NumberFormat(tag, { maximumFractionDigits: 1 }));
const getTimeFormat = cacheByLanguage((tag) => new Intl.DateTimeFormat(tag, { timeStyle: 'medium' }));
const getRelativeFormat = cacheByLanguage((tag) => new Intl.RelativeTimeFormat(tag));
const getDateTimeFormat = cacheByLanguage(
  (tag) => new Intl.DateTimeFormat(tag, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' }),
);

export const formatNumber = (value: number) => getNumberFormat().format(value);
export const formatTime = (time: string | number) => getTimeFormat().format(new Date(time));
export const formatDateTime = (time: string) => getDateTimeFormat().format(new Date(time));
export const formatDuration = (ms: number) => (ms < 1000 ? `${Math.round(ms)} ms` : `${formatNumber(ms / 1000)} s`);

export function formatRelativeTime(offsetMs: number): string {
  const isShort = Math.abs(offsetMs) < 90_000;
  return getRelativeFormat().format(Math.round(offsetMs / (isShort ? 1000 : 60_000)), isShort ? 'second' : 'minute');
}

export function formatBytes(bytes: number): string {
  const exponent = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  const value = bytes / 1000 ** exponent;
  return `${formatNumber(value < 100 ? value : Math.round(value))} ${['B', 'kB', 'MB', 'GB', 'TB'][exponent]}`;
}
