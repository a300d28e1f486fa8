import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { hasExpectedBarcode, startSampleSites } from '#sample-sites';
import { projectRoot } from '../scripts/programs.js';
import { startCommand, useTempDirectories } from './support/command.ts';
import { startProgram } from './support/program.ts';

const CONSUMER = `
import { ApiError, card, CardError, createClient, createLinkcard, preview, type Preview } from 'linkcard';
const [page, server] = process.argv.slice(2) as [string, string];
const data: Preview = await preview(page);
// @ts-expect-error: there is no such theme
const mistyped = await card(page, { theme: 'blue' }).catch((error: Error) => error.name);
const guarded = createLinkcard({ LINKCARD_ALLOW_NETWORKS: '' });
const rejected = await guarded.preview(page).catch((error) => error instanceof CardError && error.code);
const { image } = await card(page, { layout: 'compact' });

const client = createClient({ url: server });
const served = await client.card(page);
const events = [];
for await (const event of client.events({ ids: [served.id] })) {
  events.push(event.type);
  if (event.type === 'deleted') break;
  await client.deleteCard(served.id);
}
const gone = await client.getCard(served.id).catch((error) => error instanceof ApiError && error.code);
const sameTitle = data.title !== null && data.title === served.preview?.title;
console.log(JSON.stringify({ sameTitle, mistyped, rejected, height: image?.height, events, gone }));
`;

const createTempDirectory = useTempDirectories();
const home = createTempDirectory();
const bin = join(home, 'node_modules/.bin/linkcard');
const run = (command: string, ...args: string[]) => startCommand(command, args, { cwd: home }).ended;
let sites: Awaited<ReturnType<typeof startSampleSites>>;

/** Without `resolved`, npm reads the metadata of every version of each package. The root entry becomes empty. */
function addTarballUrls(packages: Record<string, { name?: string; version: string }>) {
  const registry = execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8', stdio: 'pipe' });
  const entries = Object.entries(packages).map(([path, entry]) => {
    const name = entry.name ?? path.split('node_modules/').at(-1)!;
    const resolved = `${registry.trim().replace(/\/$/, '')}/${name}/-/${basename(name)}-${entry.version}.tgz`;
    return [path, path ? { resolved, ...entry } : {}];
  });
  return Object.fromEntries(entries);
}

beforeAll(async () => {
  sites = await startSampleSites({});
  // Packed from a copy, because packing builds anew and other tests are using dist.
  const copy = createTempDirectory();
  const filter = (path: string) => !/^(node_modules|dist|\..+)$/.test(basename(path)) || path === projectRoot;
  cpSync(projectRoot, copy, { recursive: true, filter });
  symlinkSync(join(projectRoot, 'node_modules'), join(copy, 'node_modules'));
  const [{ filename }] = JSON.parse(
    execFileSync('npm', ['pack', '--json'], { cwd: copy, encoding: 'utf8', stdio: 'pipe' }),
  );

  // The project's lock lets npm take the tested versions from its cache. It drops those that the package does not need.
  const lock = JSON.parse(readFileSync(join(projectRoot, 'package-lock.json'), 'utf8'));
  writeFileSync(join(home, 'package-lock.json'), JSON.stringify({ ...lock, packages: addTarballUrls(lock.packages) }));
  writeFileSync(join(home, 'package.json'), '{ "type": "module" }');
  const flags = ['--prefer-offline', '--ignore-scripts', '--no-audit'];
  execFileSync('npm', ['install', ...flags, join(copy, filename)], { cwd: home, stdio: 'pipe' });
}, 400_000);
afterAll(() => sites.close());

test('the installed command makes a card', async () => {
  const { bytes, stderr } = await run(bin, sites.url('fast', { id: 3 }), '-o', '-');
  expect([stderr, await hasExpectedBarcode(bytes, 3)]).toEqual(['', true]);
});

test('it serves the page, and its library works, type-checks, logs nothing and lets the process end', async () => {
  const env = { PATH: process.env.PATH, PORT: '0', LINKCARD_DATA_DIR: home, LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8' };
  const server = startProgram(bin, ['serve'], { cwd: home, env });
  try {
    await server.waitUntil('started', () => server.output().includes('"started"'));
    const url = /Open (\S+)/.exec(server.output())![1]!;
    expect(await (await fetch(url)).text()).toMatch(/<html/i);

    writeFileSync(join(home, 'consumer.ts'), CONSUMER);
    const { code, stdout, stderr } = await run(process.execPath, 'consumer.ts', sites.url('fast', { id: 4 }), url);
    expect([code, stderr]).toEqual([0, '']);
    expect(JSON.parse(stdout)).toEqual({
      sameTitle: true,
      mistyped: 'OptionError',
      rejected: 'forbidden_address',
      height: 300,
      events: ['card', 'deleted'],
      gone: 'not_found',
    });
  } finally {
    await server.stop();
  }
  const nodeTypes = ['--types', 'node', '--typeRoots', join(projectRoot, 'node_modules/@types')];
  const options = [
    '--noEmit',
    '--strict',
    '--skipDefaultLibCheck',
    '--module',
    'nodenext',
    ...nodeTypes,
    'consumer.ts',
  ];
  expect(await run(join(projectRoot, 'node_modules/.bin/tsc'), ...options)).toMatchObject({ stdout: '', code: 0 });
}, 240_000);
