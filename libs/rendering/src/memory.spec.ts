import { release, releaseIfUnshared } from './memory.ts';

test('releaseIfUnshared frees a whole ArrayBuffer, and keeps one that has other bytes', () => {
  const bytes = new Uint8Array(8);
  releaseIfUnshared(bytes.subarray(1));
  expect(bytes).toHaveLength(8);
  releaseIfUnshared(bytes);
  expect(bytes).toHaveLength(0);
  expect(() => releaseIfUnshared(bytes)).not.toThrow();
});

test('release keeps borrowed data', () => {
  const data = new Uint8Array(8);
  release({ data, isBorrowed: true });
  expect(data).toHaveLength(8);
});
