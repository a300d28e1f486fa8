import { isAllowedByRobots, parseRobotsRules } from './robots-rules.ts';

const isAllowed = async (text: string, path: string) =>
  isAllowedByRobots(await parseRobotsRules(text, 'linkcard'), new URL(path, 'https://example.com'));

test.each([
  ['User-agent: *\nDisallow: /a # comment', '/ab', false],
  ['User-agent: *\nDisallow:', '/a', true],
  ['Disallow: /', '/a', true],
  ['User-agent: other\nDisallow: /', '/a', true],
  ['User-agent: *\nDisallow: /\nUser-agent: LinkCard/1.0\nDisallow:', '/a', true],
  ['User-agent: linkcard\n\nUser-agent: other\rDisallow: /a', '/a', false],
  ['User-agent: linkcard\nDisallow: /b\nUser-agent: other\nDisallow: /a', '/a', true],
  ['User-agent: linkcard\nDisallow: /b\nUser-agent: linkcard\nDisallow: /a', '/a', false],
  ['User-agent: *\nAllow: /a/b\nDisallow: /a', '/a/b', true],
  ['User-agent: *\nDisallow: /a\nAllow: /a', '/a', true],
  ['User-agent: *\nAllow: /a\nDisallow: /a', '/a', true],
  ['User-agent: *\nDisallow: /*.pdf$', '/x/y.pdf', false],
  ['User-agent: *\nDisallow: /*.pdf$', '/y.pdf?x', true],
  ['User-agent: *\nDisallow: /*?id=', '/a?id=1', false],
  ['User-agent: *\nDisallow: /한', '/%ed%95%9c', false],
])('%j for %s: allowed is %s', async (text, path, expected) => expect(await isAllowed(text, path)).toBe(expected));

test('rules are stored once, however many user agents share them', async () => {
  const agents = Array.from({ length: 5000 }, (_, index) => `User-agent: bot${index}\nUser-agent: *\n`).join('');
  expect(await parseRobotsRules(agents + 'Disallow: /a\n'.repeat(5000), 'linkcard')).toHaveLength(5000);
});
