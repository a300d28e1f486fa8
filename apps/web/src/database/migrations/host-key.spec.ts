import { createStoreSql } from '../../../../../test/support/store-sql.ts';
import { STORES } from '../../../test/harness.ts';
import { getHostKey } from '../host-key.ts';
import { selectHostKey } from './2-split-pages-from-cards.ts';

const URLS = [
  'https://example.com/',
  'https://www.example.com./a:b//c?d=[e]',
  'http://127.0.0.1:8080/path',
  'http://[2001:db8::1]:8080/',
  'https://xn--mnchen-3ya.example/?to=https://other.example:1/',
  `https://${'label.'.repeat(60)}example/`,
];

test.each(STORES)("on %s, the migration's host keys equal those of new cards", async (_, createStore) => {
  const sql = createStoreSql(await createStore());
  const rows = await sql.select(`with cards (url) as (values ${URLS.map((url) => `('${url}')`).join()})
    select ${selectHostKey(sql.isPostgres ? 'postgres' : 'sqlite', 'url')} as key from cards`);
  expect(rows.map(({ key }) => key)).toEqual(URLS.map((url) => getHostKey(new URL(url).hostname)));
});
