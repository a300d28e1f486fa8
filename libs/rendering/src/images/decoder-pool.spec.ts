import { createPdf } from '../../test/pdf.ts';
import { DecoderPool } from './decoder-pool.ts';
import type { ImageDecodeError } from './image-decode.error.ts';

const SLOW_PDF = createPdf({ content: '0 0 m 612 792 l 0 792 l 612 0 l b* '.repeat(400_000) });

test('a PDF does not wait for the slow PDFs of other hosts, which end when the pool closes', async () => {
  const pool = new DecoderPool({ maxPixels: 1e7, decodeMs: 20_000, decodeBytes: 2 ** 30 });
  const readPdf = (host: string, bytes: Buffer) => pool.decode(host, { kind: 'pdf', bytes, shouldRenderPage: true });
  const slow = ['a', 'b'].map((host) => readPdf(host, SLOW_PDF).catch((error: ImageDecodeError) => error.code));
  const first = await Promise.race([...slow, readPdf('c', createPdf({ title: 'Tide tables' }))]);
  await pool.close();
  expect(first).toMatchObject({ title: 'Tide tables' });
  for (const code of await Promise.all(slow)) expect(['decode_limit', 'internal_error']).toContain(code);
}, 90_000);
