import * as fc from 'fast-check';
import { templateDataSchema } from '#contracts';
import { createFetchJob, createRenderJob, createTemplateJob } from '../../test/messages.ts';
import { decodeMessage, encodeMessage } from './codec.ts';

test('any text and image round-trip, with under 600 bytes of overhead', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.uint8Array({ maxLength: 70_000, size: 'max' }), (id, sourceImage) => {
      const job = createRenderJob(id, sourceImage);
      const content = encodeMessage(job);
      const decoded = decodeMessage('render.live', content);
      expect({ ...decoded, sourceImage: null }).toEqual({ ...job, sourceImage: null });
      expect(Buffer.compare(decoded.sourceImage!, sourceImage)).toBe(0);
      expect(content.length - sourceImage.length).toBeLessThan(600);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('a timing that is undefined is left out', () => {
  const content = encodeMessage({ ...createRenderJob('a'), timings: { pageMs: 2, imageMs: undefined } });
  expect(decodeMessage('render.live', content).timings).toEqual({ pageMs: 2 });
});

const createNames = (length: number) => Array.from({ length }, (_, index) => `n${index}`);

test.each([
  ['the longest array', { values: Array(8186).fill(0) }],
  ['1,000 keys', Object.fromEntries(createNames(1000).map((name) => [name, 0]))],
])('template data with %s round-trips', (_, data) => {
  const job = createTemplateJob({ data: templateDataSchema.parse(data) });
  expect(decodeMessage('render.live', encodeMessage(job))).toEqual(job);
});

test("a job with all of a client's 1,000 assets round-trips", () => {
  const job = createTemplateJob({ assets: createNames(1000).map((name) => ({ name, bytes: Buffer.of(1) })) });
  expect(decodeMessage('render.live', encodeMessage(job))).toEqual(job);
});

test('template data with a key that the decoder rejects is invalid', () => {
  const { error } = templateDataSchema.safeParse(JSON.parse('{"rows": [{"__proto__": 1}]}'));
  expect(error?.issues).toMatchObject([{ message: 'must not have a key named __proto__' }]);
});

test('a result with an array of 65 items is rejected', () => {
  expect(() => decodeMessage('result', Buffer.from('dc0041', 'hex'))).toThrow(/Max length exceeded/);
});

test('a corrupted message is rejected, or is still valid', () => {
  const whole = encodeMessage(createRenderJob('a', new Uint8Array(40), { sentAt: 1e12, leaseEndsAt: 2e12 }));
  const damage = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
  let rejectedCount = 0;
  fc.assert(
    fc.property(damage, fc.option(fc.nat(whole.length), { freq: 2, nil: undefined }), (changes, end) => {
      const content = Buffer.from(whole);
      for (const [at, byte] of changes) content[at] = byte;
      let decoded;
      try {
        decoded = decodeMessage('render.live', content.subarray(0, end));
      } catch {
        return ++rejectedCount > 0;
      }
      // Checked without the schema that decodeMessage itself applies.
      expect(decoded).toMatchObject({
        lease: {
          cardId: expect.any(String),
          lane: expect.stringMatching(/^(live|bulk)$/),
          suspect: expect.any(Boolean),
        },
        preview: { url: expect.any(String) },
        placeholder: expect.any(Boolean),
      });
      return decoded.sourceImage === null || ArrayBuffer.isView(decoded.sourceImage);
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(rejectedCount).toBeGreaterThan(2000);
  expect(rejectedCount).toBeLessThan(3000);
});

test.each([
  ["another queue's message", encodeMessage(createFetchJob('a')), /preview/],
  ['a list that claims four billion items', Buffer.from('ddffffffff', 'hex'), /Max length exceeded/],
  ['text instead of image bytes', encodeMessage(createRenderJob('a', 'text' as any)), /"path": \[\s*"sourceImage"/],
])('%s is rejected', (_, content, reason) => {
  expect(() => decodeMessage('render.live', content)).toThrow(reason);
});
