import createScraper from 'metascraper';

const FIELDS = ['title', 'description', 'image', 'logo', 'publisher', 'author', 'date', 'lang', 'url'];
export const scrape = createScraper(
  await Promise.all(FIELDS.map(async (field) => (await import(`metascraper-${field}`)).default())),
);
