/** Tried after the page's language, which is often missing or wrong. */
const COMMON_LANGUAGES = ['en', 'de', 'de-AT', 'fr', 'es', 'it', 'pt', 'nl', 'pl', 'ru'];
/** Abbreviations and spellings that ICU lacks. */
const OTHER_NAMES = new Map([
  ['mrz', 3],
  ['maerz', 3],
  ['setiembre', 9],
]);
const MIN_LENGTH = 3;

const namesByLanguage = new Map<string, string[][]>();

/** The month (1 to 12) that `word` names or abbreviates, or 0. */
export function parseMonth(word: string, pageLanguage: string | null): number {
  const start = normalizeWord(word);
  if (start.length < MIN_LENGTH) return 0;
  const pageLocales = Intl.DateTimeFormat.supportedLocalesOf(pageLanguage?.split('-')[0] ?? []);
  for (const language of [...pageLocales, ...COMMON_LANGUAGES]) {
    const index = getMonthNames(language).findIndex((names) => names.some((name) => name.startsWith(start)));
    if (index >= 0) return index + 1;
  }
  return OTHER_NAMES.get(start) ?? 0;
}

/** The inflected, standalone and short name of each month in `language`. */
function getMonthNames(language: string): string[][] {
  let names = namesByLanguage.get(language);
  if (names) return names;
  const forms = [{ day: 'numeric', month: 'long' }, { month: 'long' }, { month: 'short' }] as const;
  const formats = forms.map(
    (form) => new Intl.DateTimeFormat(language, { ...form, calendar: 'gregory', timeZone: 'UTC' }),
  );
  names = Array.from({ length: 12 }, (_, month) =>
    formats.map((format) => {
      const parts = format.formatToParts(Date.UTC(2001, month, 15));
      return normalizeWord(parts.find(({ type }) => type === 'month')?.value ?? '');
    }),
  );
  namesByLanguage.set(language, names);
  return names;
}

function normalizeWord(word: string): string {
  return word
    .normalize('NFD')
    .toLowerCase()
    .replace(/[\u0300-\u036f.]/g, '');
}
