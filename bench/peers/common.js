import { readFileSync } from 'node:fs';
import Fastify from 'fastify';
import got from 'got';

export const SIZE = { width: 1200, height: 630 };

export const fonts = [400, 700].map((weight) => ({
  name: 'Inter',
  weight,
  data: readFileSync(new URL(import.meta.resolve(`@fontsource/inter/files/inter-latin-${weight}-normal.woff`))),
}));

export async function download(url) {
  if (!url) return undefined;
  const { rawBody } = await got(url);
  return Buffer.from(rawBody.buffer, rawBody.byteOffset, rawBody.length);
}

/** linkcard's `large` card, built from a library's own `box`, `image` and `text`. */
export function layOut({ box, image, text }, { title, description, siteName, picture, icon }) {
  [title, description, siteName] = [title ?? '', description ?? '', siteName ?? ''];
  const site = box({ alignItems: 'center', gap: 12 }, [
    icon && image(icon, { width: 32, height: 32 }),
    text(siteName, { fontSize: 24, color: '#52525b' }),
  ]);
  const panel = box({ flexDirection: 'column', gap: 10, padding: '24px 48px' }, [
    site,
    text(title, { fontSize: 34, fontWeight: 700, color: '#18181b', lineClamp: 1 }),
    text(description, { fontSize: 24, color: '#52525b', lineClamp: 1 }),
  ]);
  return box({ ...SIZE, flexDirection: 'column', backgroundColor: '#fff', fontFamily: 'Inter' }, [
    picture && image(picture, { width: 1200, height: 440, objectFit: 'cover' }),
    panel,
  ]);
}

export async function serve(addRoutes) {
  const app = Fastify();
  addRoutes(app);
  console.log(`listening on ${await app.listen({ host: '127.0.0.1', port: 0 })}`);
}
