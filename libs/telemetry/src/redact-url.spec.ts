import * as fc from 'fast-check';
import { redactUrl, redactUrlsIn, redactUrlsInText } from './redact-url.ts';

test.each([
  ['https://me:secret@example.com:8443/a/b?token=1#x', 'https://example.com:8443'],
  ['amqp://linkcard:secret@broker/vhost?heartbeat=5', 'amqp://broker'],
  ['data:text/plain,secret', '(not a URL)'],
  ['two words', '(not a URL)'],
])('%s is shown as %s', (url, shown) => {
  expect(redactUrl(url)).toBe(shown);
});

test('no password, path or query survives inside a message', () => {
  const noise = fc.string().map(encodeURIComponent);
  fc.assert(
    fc.property(fc.webUrl(), noise, noise, (base, before, after) => {
      const secret = `${before}SECRET${after}`;
      const url = Object.assign(new URL(base), {
        username: 'me',
        password: secret,
        pathname: secret,
        search: `a=/@${secret}`,
      });
      expect(redactUrlsInText(`GET ${url} failed, see ${url}`)).toBe(
        `GET ${redactUrl(url)} failed, see ${redactUrl(url)}`,
      );
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each(['https://example.com?to=a@b.c&token=SECRET', 'postgres://me:SECRET?x@db/cards'])(
  'no secret survives in %s',
  (url) => {
    expect(redactUrlsInText(`${url} failed`)).toMatch(/^\w+:\/\/ failed$/);
  },
);

test('nested fields and percent-encoded URLs are redacted, and stack frames are kept', () => {
  const frame = 'at run (file:///app/dist/cli.js:1:2)';
  const fields = {
    a: [{ url: new URL('https://example.com/SECRET') }],
    b: 'url=https%3A%2F%2Fexample.com%2FSECRET',
    frame,
  };
  expect(redactUrlsIn(fields)).toEqual({ a: [{ url: 'https://example.com' }], b: 'url=https://example.com', frame });
});
