import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { ImageResponse } from '@vercel/og';
import { createPost, OPTIONS } from './post-template.js';

const assets = new Map();

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://localhost');
  if (request.method === 'PUT') {
    assets.set(pathname.split('/').at(-1), `data:image/jpeg;base64,${(await buffer(request)).toString('base64')}`);
    return response.end();
  }
  const [title, author, photo] = ['title', 'author', 'photo'].map((name) => searchParams.get(`data.${name}`));
  const post = createPost({ title, author, avatar: assets.get('avatar'), photo: photo && assets.get('photo') });
  const png = Buffer.from(await new ImageResponse(post, OPTIONS).arrayBuffer());
  response.setHeader('content-type', 'image/png').end(png);
});
server.listen(0, '127.0.0.1', () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
