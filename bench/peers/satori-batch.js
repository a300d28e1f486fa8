// Usage: node satori-batch.js posts.jsonl avatar.jpg output-directory
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { renderAsync } from '@resvg/resvg-js';
import satori from 'satori';
import { createPost, OPTIONS } from './post-template.js';

const [input, avatarPath, outputDirectory] = process.argv.slice(2);
const avatar = `data:image/jpeg;base64,${readFileSync(avatarPath, 'base64')}`;
const lines = readFileSync(input, 'utf8').split('\n').values();

async function renderLines() {
  for (const line of lines) {
    const post = JSON.parse(line);
    const svg = await satori(createPost({ ...post, avatar }), OPTIONS);
    const image = await renderAsync(svg, { font: { loadSystemFonts: false } });
    await writeFile(join(outputDirectory, `${post.slug}.png`), image.asPng());
  }
}
await Promise.all(Array.from({ length: 4 }, renderLines));
