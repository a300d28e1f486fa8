import { execFile } from 'node:child_process';
import {
  existsSync,
  globSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { SETTING_NAMES } from '#config';
import { CARD_ERROR_CODES } from '#contracts';
import { startNameServer, startSampleSites } from '#sample-sites';
import { PROBLEM_STATUSES } from '../apps/web/src/http/problem.exception.ts';
import { projectRoot } from '../scripts/programs.js';
import { startLinkcard } from './support/linkcard.ts';

const read = (path: string) => readFileSync(join(projectRoot, path), 'utf8');
const PAGES = globSync(['*.md', 'docs/**/*.md'], { cwd: projectRoot });

test('the settings page lists exactly the settings that the source reads', () => {
  const source = globSync('{apps,libs}/*/src/**/*.ts', { cwd: projectRoot }).filter(
    (path) => !/(\.spec|setting-names)\.ts$/.test(path),
  );
  const findSettingNames = (text: string, pattern: RegExp) => [...new Set(text.match(pattern))].sort();
  const documented = findSettingNames(read('docs/settings.md'), /LINKCARD_[A-Z\d_]+/g);
  expect(documented).toEqual(findSettingNames(source.map(read).join(), /(?<=')LINKCARD_[A-Z\d_]+(?=')/g));
  expect(documented).toEqual(SETTING_NAMES.toSorted());
});

test('every error code is documented', () => {
  expect(CARD_ERROR_CODES.filter((code) => !read('docs/fetching.md').includes(`| \`${code}\` |`))).toEqual([]);
  for (const [code, status] of Object.entries(PROBLEM_STATUSES)) {
    expect(read('docs/api.md')).toMatch(new RegExp(`^\\| ${status} \\|[^|]*\`${code}\``, 'm'));
  }
});

test.each(PAGES)('the links in %s resolve', (page) => {
  const getAnchors = (path: string) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = [...read(page).matchAll(/(?:\]\(|src=")(?!https?:|asset:|[/$])([^)"#\s]*)(?:#([\w-]+))?/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(projectRoot, target)) || (anchor && !getAnchors(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

describe('the examples', () => {
  let sites, names, service, directory: string;

  beforeAll(async () => {
    [sites, names] = await Promise.all([startSampleSites(), startNameServer()]);
    service = await startLinkcard('serve', settings());
    // Inside the package, where `import 'linkcard'` finds it.
    mkdirSync(join(projectRoot, '.cache'), { recursive: true });
    directory = mkdtempSync(join(projectRoot, '.cache', 'examples-'));
    symlinkSync(join(projectRoot, 'bin/linkcard.js'), join(directory, 'linkcard'));
    writeFileSync(join(directory, 'page.html'), '<title>Saved</title>');
    for (const list of ['links.txt', 'links.csv']) writeFileSync(join(directory, list), sites.url('fast'));
  }, 120_000);
  afterAll(async () => {
    await Promise.all([service.kill(), sites.close(), names.close()]);
    rmSync(directory, { recursive: true });
  });

  const settings = () => ({ LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8', LINKCARD_DNS_SERVERS: names.address });

  /** Runs a page's JavaScript, and its shell blocks that call curl or linkcard, against the service and a sample site. */
  async function runExamples(markdown: string): Promise<string> {
    const env = { ...settings(), PATH: `${directory}:${process.env.PATH}`, LINKCARD_API_KEY: 'example-key' };
    let output = '';
    for (const [, language, written] of markdown.matchAll(/^```(sh|js)\n(.*?)^```/gms)) {
      if (language === 'sh' && !/(^|\(|… )(curl|linkcard) /m.test(written)) continue;
      const code = written
        .replace(/http:\/\/127\.0\.0\.1:8080|https:\/\/cards\.example/g, service.url)
        .replace(/(https:\/\/)?example\.com/g, sites.url('fast'))
        .replace('LINKCARD_API_KEY=… ', '');
      const command = language === 'sh' ? ['bash', '-eo', 'pipefail', '-c', code] : [process.execPath, 'example.js'];
      writeFileSync(join(directory, 'example.js'), code);
      output += (await promisify(execFile)(command[0], command.slice(1), { cwd: directory, env })).stdout;
    }
    return output;
  }

  const EXPECTED_OUTPUTS: [string, RegExp][] = [
    ['README.md', /"status":"ready"/],
    ['docs/api.md', /"theme":"dark".*"status":"done".*"next":null/s],
    ['docs/chat-backend.md', /icon: '\/v1\/images\/\w+\.png',\s+picture: '\/v1\/images\/\w+\.jpg'/],
    ['docs/static-site.md', /<img src="\/cards\/[\w-]+\.jpg" alt=".+" width="1200" height="300"/],
    ['docs/cli.md', /"status": "ready".*signature=/s],
    ['docs/templates.md', /"status":"ready".*data\.title=Hello.*^hello\.png\n1200 \[\]$/ms],
    ['docs/library.md', /^\/v1\/images\/\w+\.jpg$/m],
  ];

  test.each(EXPECTED_OUTPUTS)(
    'of %s work',
    async (page, output) => expect(await runExamples(read(page))).toMatch(output),
    120_000,
  );

  const released = JSON.parse(read('test/upgrade/version-1/examples.json'));
  test.each(EXPECTED_OUTPUTS.filter(([page]) => page in released))(
    'of %s in release 0.1.0 still work',
    async (page, output) => expect(await runExamples(released[page])).toMatch(output),
    120_000,
  );
});
