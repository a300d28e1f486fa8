import { execFile } from 'node:child_process';
import { globSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import sharp from 'sharp';
import { resolvePackagePath } from '#config';
import { type Client, createClient } from '#sdk';
import { landscape } from '../../libs/rendering/test/images.ts';
import { ENDLESS_LOOP_HTML, SLOW_BLUR_HTML } from '../../libs/templates/test/slow-templates.ts';
import type { Bench, Scenario } from '../bench.ts';
import { measureDuration, measureInterleaved, runClosedLoop, runOpenLoop } from '../load.ts';
import { getCpuMs } from '../processes.ts';
import { createTemporaryDirectory, installPeers, type Server, startPeer, startProduct } from '../servers.ts';
import { percentile, sum } from '../statistics.ts';

/** The same design as bench/peers/post-template.js. */
const POST_HTML = `<style>
  div { display: flex; box-sizing: border-box }
  .page, .photo, .content { width: 1200px; height: 630px }
  .page { position: relative; color: #fff } .photo { position: absolute }
  .content { position: relative; padding: 80px; flex-direction: column; justify-content: space-between }
</style>
<div class="page" {% unless data.photo %}style="background-image: linear-gradient(135deg, #1e3a8a, #7c3aed)"{% endunless %}>
  {% if data.photo %}<img class="photo" src="{{ data.photo }}">{% endif %}
  <div class="content">
    <div style="font-size: 68px; font-weight: 700; line-height: 1.2">{{ data.title }}</div>
    <div style="align-items: center; gap: 24px; font-size: 32px">
      <img src="asset:avatar" style="width: 96px; height: 96px; border-radius: 48px">{{ data.author }}
    </div>
  </div>
</div>`;

const createPost = (id: number) => ({
  title: `How we cut the queue's wait, part ${id} of a series`,
  author: `Author ${id}`,
});
const createImage = (width: number, height: number) => landscape(width, height).jpeg().toBuffer();

async function uploadAssets({ client }: Server, key?: string): Promise<void> {
  for (const [name, body] of Object.entries({
    avatar: await createImage(192, 192),
    photo: await createImage(1200, 630),
  })) {
    const headers = { 'content-type': 'image/jpeg', ...(key && { authorization: `Bearer ${key}` }) };
    const response = await fetch(new URL(`/v1/assets/${name}`, client.url), { method: 'PUT', headers, body });
    if (!response.ok) throw new Error(`The upload of ${name} got status ${response.status}.`);
  }
}

async function measureThroughput(bench: Bench, server: Server, parameters: Record<string, string>) {
  const images: Buffer[] = [];
  const cpuBefore = getCpuMs(server.pids);
  const seconds = await runClosedLoop(8, bench.scaleCount(100, 8), async () => {
    const { title, author } = createPost(bench.getNextId());
    const query = new URLSearchParams({ template: 'post', 'data.title': title, 'data.author': author, ...parameters });
    const { status, head, body } = await server.client.get(`/v1/render?${query.toString()}`);
    if (status !== 200 || /linkcard-error/i.test(head)) throw new Error(`The response is not the image:\n${head}`);
    images.push(body);
  });
  const cpuMs = getCpuMs(server.pids) - cpuBefore;
  const isDistinct = new Set(images.map((image) => image.toString('base64'))).size === images.length;
  if (!isDistinct || (await sharp(images[0]).metadata()).width !== 1200) throw new Error('An image is wrong.');
  return { count: images.length, seconds, cpuMs };
}

export const templates: Scenario = async (bench, mode) => {
  await using product = await startProduct(bench, mode);
  await using peer = await startPeer('vercel-og');
  await Promise.all([product, peer].map((server) => uploadAssets(server)));
  await createClient({ url: product.client.url.href }).putTemplate('post', { html: POST_HTML });

  const cases = [
    ['Default formats', {}, 3],
    ['Default formats, with a photo', { 'data.photo': 'asset:photo' }, 3],
    ['PNG', { format: 'png' }, 2],
    ['PNG, with a photo', { format: 'png', 'data.photo': 'asset:photo' }, 2],
  ] as const;
  for (const [subject, parameters, atLeast] of cases) {
    const servers = await measureInterleaved([product, peer], 4, (server) =>
      measureThroughput(bench, server, parameters),
    );
    const [own, other] = servers.map(([, ...rounds]) => {
      const getTotal = (name: keyof (typeof rounds)[number]) => sum(rounds.map((round) => round[name]));
      return { perSecond: getTotal('count') / getTotal('seconds'), cpuMs: getTotal('cpuMs') / getTotal('count') };
    });
    bench.results.add(
      { table: 'templates', subject },
      {
        'linkcard, a second': own!.perSecond,
        '@vercel/og, a second': other!.perSecond,
        '× @vercel/og': { value: own!.perSecond / other!.perSecond, atLeast },
        'linkcard, CPU ms': own!.cpuMs,
        '@vercel/og, CPU ms': other!.cpuMs,
      },
    );
  }
};

export const templateBatch: Scenario = async (bench) => {
  installPeers();
  using directory = createTemporaryDirectory();
  const resolve = (name: string) => join(directory.path, name);
  const { count } = bench.scaleCount(1000, 20);
  const posts = Array.from({ length: count }, (_, id) => JSON.stringify({ slug: `post-${id}`, ...createPost(id) }));
  const files = { 'posts.jsonl': posts.join('\n'), 'post.html': POST_HTML, avatar: await createImage(192, 192) };
  for (const [name, content] of Object.entries(files)) writeFileSync(resolve(name), content);

  const measure = async (out: string, script: string, args: string[]) => {
    mkdirSync(resolve(out));
    const run = () =>
      promisify(execFile)(process.execPath, [resolvePackagePath(script), ...args, out], { cwd: directory.path });
    const [ms] = await measureDuration(run);
    if (globSync('*.{jpg,png}', { cwd: resolve(out) }).length !== count) throw new Error(`${script} missed an image.`);
    return ms / 1000;
  };
  const own = await measure(
    'own',
    'bin/linkcard.js',
    'batch posts.jsonl --template post.html --assets . --out'.split(' '),
  );
  const other = await measure('other', 'bench/peers/satori-batch.js', ['posts.jsonl', 'avatar']);
  bench.results.add(
    { table: 'template-batch', subject: 'linkcard batch --template' },
    { Posts: count, Seconds: own, 'satori and resvg, seconds': other, '× as fast': { value: other / own, atLeast: 3 } },
  );
};

const SLOW_TEMPLATES = [
  { client: 'loop', subject: 'Beside an endless Liquid loop', html: ENDLESS_LOOP_HTML },
  { client: 'blur', subject: 'Beside blurs whose process is killed', html: SLOW_BLUR_HTML },
];
const GOOD_CARDS_PER_SECOND = 15;

export const templateIsolation: Scenario = async (bench, mode) => {
  const names = ['good', ...SLOW_TEMPLATES.map(({ client }) => client)];
  const keys = names.map((name) => `${name}:${name}-key`).join();
  await using product = await startProduct(bench, mode, { LINKCARD_API_KEYS: keys });
  const [good, ...badClients] = names.map((name) => createClient({ url: product.client.url.href, key: `${name}-key` }));
  await uploadAssets(product, 'good-key');
  await good!.putTemplate('post', { html: POST_HTML });
  for (const [index, { html }] of SLOW_TEMPLATES.entries()) await badClients[index]!.putTemplate('post', { html });
  const requestCard = (client: Client) => client.card(null, { template: 'post', data: createPost(bench.getNextId()) });
  // Otherwise the first round, which is calm, would include the compiler's warm-up.
  await runClosedLoop(4, bench.scaleCount(600, 8), () => requestCard(good!));

  /** A disturbed round lasts until the last bad card has failed, so no render of one falls outside the samples. */
  const measureRound = async (badClient: Client | null) => {
    const seconds = bench.scaleCount(300, 15).count / GOOD_CARDS_PER_SECOND;
    const requestBadCard = async () => {
      const { error } = await requestCard(badClient!);
      if (!error?.message.includes('did not render within')) throw new Error('A bad card did not time out.');
    };
    const round = new AbortController();
    const load = badClient ? runClosedLoop(2, { seconds }, requestBadCard) : sleep(seconds * 1000);
    const [latencies] = await Promise.all([
      runOpenLoop(GOOD_CARDS_PER_SECOND, round, async (dueAt) => {
        if ((await requestCard(good!)).status !== 'ready') throw new Error("The good client's card failed.");
        return performance.now() - dueAt;
      }),
      load.finally(() => round.abort()),
    ]);
    return latencies;
  };
  const [calm, ...disturbed] = (await measureInterleaved([null, ...badClients], 4, measureRound)).map((rounds) => {
    const latencies = rounds.flat();
    return { sampleCount: latencies.length, p99: percentile(latencies, 0.99) };
  });
  for (const [index, { sampleCount, p99 }] of disturbed.entries()) {
    bench.results.add(
      { table: 'template-isolation', subject: SLOW_TEMPLATES[index]!.subject },
      {
        'Calm samples': calm!.sampleCount,
        'Calm p99 ms': calm!.p99,
        Samples: sampleCount,
        'p99 ms': p99,
        '× calm': { value: p99 / calm!.p99, atMost: 1.25 },
      },
    );
  }
};
