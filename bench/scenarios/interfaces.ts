import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { resolveEntryPath, resolvePackagePath } from '#config';
import type { Card, CardOptions } from '#contracts';
import type { PageOptions } from '#sample-sites';
import type * as Sdk from '../../libs/sdk/src/index.entry.ts';
import { MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrl, warmUp } from '../cards.ts';
import { parseJson } from '../client.ts';
import { measureDuration, measureInterleaved } from '../load.ts';
import { createTemporaryDirectory, startProduct } from '../servers.ts';
import { median } from '../statistics.ts';

type Options = Partial<Pick<CardOptions, 'layout' | 'width' | 'height' | 'fit' | 'format' | 'template' | 'javascript'>>;
type Outcome = Pick<Card, 'pictureFailed'> & { browserError?: unknown; status?: string };

const INPUTS: Record<string, PageOptions> = {
  small: { kib: 24, large: false },
  large: { kib: 2800, large: true, type: 'png' },
};
const FEATURES: Record<string, Options> = {
  Card: {},
  Data: { layout: 'none' },
  Thumbnail: { layout: 'picture', width: 300, height: 300, fit: 'cover' },
  WebP: { format: 'webp' },
  Template: { template: 'blog-post' },
};
const BROWSER_FEATURES: Record<string, Options> = {
  JavaScript: { javascript: 'always' },
  Screenshot: { layout: 'screenshot' },
};

export const interfaces: Scenario = async (bench, mode) => {
  const { createClient, createLinkcard } = (await import(resolveEntryPath('index'))) as typeof Sdk;
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product);
  using directory = createTemporaryDirectory();
  await using stack = new AsyncDisposableStack();
  const library = stack.adopt(createLinkcard({ LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8' }), (local) => local.close());
  const client = createClient({ url: product.client.url.href });

  async function runCli(url: string, options: Options): Promise<Outcome> {
    const flags = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
    const output = options.layout === 'none' ? [] : ['-o', join(directory.path, `card.${options.format ?? 'jpg'}`)];
    const args = [resolvePackagePath('bin/linkcard.js'), url, '--json', ...flags, ...output];
    const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...bench.env } });
    return JSON.parse(stdout) as Outcome;
  }

  const isOneProcess = mode === 'one-process';
  const callers = Object.entries<(url: string, options: Options) => Promise<Outcome>>({
    'API, ms': async (url, options) => parseJson(await product.client.post('/v1/cards?wait=30', { url, ...options })),
    'Client, ms': (url, options) => client.card(url, options),
    ...(isOneProcess && { 'Library, ms': (url, options) => library.card(url, options), 'Command, ms': runCli }),
  });

  for (const [feature, options] of Object.entries({ ...FEATURES, ...(isOneProcess && BROWSER_FEATURES) })) {
    for (const [size, page] of Object.entries(INPUTS)) {
      // The first round warms up, and is discarded.
      const rounds = await measureInterleaved(callers, 1 + bench.scaleCount(3).count, async ([name, call]) => {
        using cold = await createColdUrl(bench, { page });
        const [ms, outcome] = await measureDuration(() => call(cold.url, options));
        if ((outcome.status ?? 'ready') !== 'ready' || outcome.pictureFailed || outcome.browserError)
          throw new Error(`${feature} (${name}) gave ${JSON.stringify(outcome).slice(0, 500)}`);
        return ms;
      });
      bench.results.add(
        { table: 'interfaces', subject: `${feature}, ${size}`, mode: MODE_NAMES[mode] },
        Object.fromEntries(callers.map(([name], index) => [name, median(rounds[index]!.slice(1))])),
      );
    }
  }
};
