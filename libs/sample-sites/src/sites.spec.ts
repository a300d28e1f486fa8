import { createHash } from 'node:crypto';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { hasExpectedBarcode, MAX_ID, getPhotoId, buildSamplePath, startNameServer, startSampleSites } from './index.ts';
import type { PageOptions, SampleSites } from './index.ts';

let sites: SampleSites;
beforeAll(async () => void (sites = await startSampleSites({ https: true })));
afterAll(() => sites.close());

const fetchBytes = async (url: string) => Buffer.from(await (await fetch(url)).arrayBuffer());
async function fetchPagePhoto(options: PageOptions) {
  const page = String(await fetchBytes(sites.url('fast', options)));
  return fetchBytes(/"og:image" content="([^"]+)"/.exec(page)![1].replaceAll('&#38;', '&'));
}

describe('hasExpectedBarcode', () => {
  test('finds any id in a valid JPEG, and not an id that differs by one bit', async () => {
    const property = fc.asyncProperty(fc.nat(MAX_ID), fc.nat(23), async (id, bit) => {
      const photo = await fetchPagePhoto({ id });
      expect(await hasExpectedBarcode(photo, id)).toBe(true);
      expect(await hasExpectedBarcode(photo, id ^ (1 << bit))).toBe(false);
    });
    await fc.assert(property, { seed: 1, numRuns: 12, examples: [[0, 0] as [number, number], [MAX_ID, 23]] });
  });

  test.each([
    [false, 1200, 380, 'top', 'jpeg'],
    [true, 1200, 380, 'bottom', 'webp'],
    [false, 448, 300, 'left', 'jpeg'],
    [true, 448, 300, 'right', 'png'],
  ] as const)('survives a crop (large: %s) to %i×%i at the %s, as %s', async (large, width, height, position, type) => {
    const id = 0xa5c3f0;
    const card = sharp(await fetchPagePhoto({ id, large })).resize(width, height, { position });
    expect(await hasExpectedBarcode(await card.toFormat(type).toBuffer(), id)).toBe(true);
  });

  test('is false for the same scene without a barcode', async () => {
    expect(await hasExpectedBarcode(await fetchPagePhoto({}), 0)).toBe(false);
  });

  test.each(['png', 'avif'] as const)('reads %s photos, whose bytes differ even where pixels repeat', async (type) => {
    const [first, second] = [await fetchPagePhoto({ id: 7, type }), await fetchPagePhoto({ id: 13, type })];
    expect(await hasExpectedBarcode(first, getPhotoId({ id: 7, type }))).toBe(true);
    expect(first.equals(second)).toBe(false);
  });
});

test('photos of one scene differ in their pixels, and exceed 100 KB', async () => {
  const photos = await Promise.all([3, 6, 9].map((id) => fetchPagePhoto({ id })));
  const pixels = await Promise.all(photos.map((photo) => sharp(photo).raw().toBuffer()));
  expect(new Set(pixels.map((data) => createHash('sha1').update(data).digest('hex'))).size).toBe(3);
  expect(photos[0].length).toBeGreaterThan(100_000);
});

test('a page has the requested size, and its hits are counted', async () => {
  const page = await fetchBytes(sites.url('korean', { id: 5, kib: 300 }));
  expect(Math.round(page.length / 1024 / 20)).toBe(15);
  expect([sites.hits('korean'), sites.hits('korean', 5), sites.hits('korean', 6)]).toEqual([1, 1, 0]);
  expect(String(await fetchBytes(sites.url('no-picture')))).not.toContain('og:image');
});

test('a dead site accepts the request and never responds', async () => {
  const abort = new AbortController();
  const outcome = fetch(sites.url('dead'), abort).catch((error) => error.name);
  await waitUntil('the request', () => sites.hits('dead'));
  await fetchBytes(sites.url('slow', { delay: 50 }));
  abort.abort();
  expect(await outcome).toBe('AbortError');
});

test('a dripping page starts with one byte', async () => {
  const reader = (await fetch(sites.url('drip'))).body!.getReader();
  expect('<!doctype html>').toContain(Buffer.from((await reader.read()).value!).toString());
  await reader.cancel();
});

test('a trickling page sends whitespace, then its content', async () => {
  expect(String(await fetchBytes(sites.url('fast', { trickle: 250 })))).toMatch(
    /^\s{64,}<!doctype.*og:title.*<\/html>/s,
  );
});

test('an extra host responds only while it is open', async () => {
  const origin = await sites.openHost(251);
  expect(origin).toBe(`http://127.1.2.2:${sites.port}`);
  expect(String(await fetchBytes(origin + buildSamplePath('fast')))).toContain(`${origin}/photo`);
  const unused = await sites.openHost(252);
  sites.closeHost(252);
  await expect(fetch(unused)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
});

test('HTTPS verifies against the temporary certificate', async () => {
  const { origin, caFile } = sites.https!;
  const [response] = await once(get(`${origin}/fast`, { ca: readFileSync(caFile), agent: false }), 'response');
  expect(Buffer.concat(await response.toArray()).toString()).toContain(`${origin}/photo`);
});

test('the name server returns an address, NXDOMAIN or no response', async () => {
  const server = await startNameServer();
  const resolver = new Resolver({ timeout: 5000, tries: 1 });
  resolver.setServers([server.address]);
  try {
    const silent = resolver.resolve4('silent-1.test').catch((error) => error.code);
    expect(await resolver.resolve4('a.sample.test')).toEqual(['127.0.0.1']);
    await expect(resolver.resolve6('a.sample.test')).rejects.toMatchObject({ code: 'ENODATA' });
    await expect(resolver.resolve4('unknown.test')).rejects.toMatchObject({ code: 'ENOTFOUND' });
    expect(server.queries('silent-1.test')).toBeGreaterThan(0);
    resolver.cancel();
    expect(['ECANCELLED', 'ETIMEOUT']).toContain(await silent);
  } finally {
    await server.close();
  }
});
