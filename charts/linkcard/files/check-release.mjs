// The script of `helm test`. It needs no internet: the address guard must reject the card's URL.
// The error passes through the database, the broker and a fetcher, and the placeholder through a renderer.
import assert from 'node:assert/strict';

const { WEB_URL, LINKCARD_API_KEYS } = process.env;
const key = /:\s*([^\s,]+)/.exec(LINKCARD_API_KEYS)[1];
const query = new URLSearchParams({ url: 'http://127.0.0.1:8080/linkcard-helm-test' });
const call = (method, path) => fetch(WEB_URL + path, { method, headers: { authorization: `Bearer ${key}` } });

assert.equal((await call('GET', '/readyz')).status, 200, 'web is not ready');
try {
  const response = await call('GET', `/v1/render?${query}`);
  assert.equal(response.status, 200, `/v1/render responded with ${response.status}`);
  assert.match(response.headers.get('linkcard-error') ?? 'none', /^forbidden_/);
  assert.match(response.headers.get('content-type'), /^image\//);
  assert.ok((await response.bytes()).length > 0, 'the image is empty');
} finally {
  await call('DELETE', `/v1/cards?${query}`);
}
console.log('A request went through web, the store, the broker, a fetcher and a renderer.');
