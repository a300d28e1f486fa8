import { findErrorLine, parseSampleData } from './error-lines.ts';

test.each([
  ['{\n"a": 1\n"b": 2\n}', 3],
  ['{\n"a": 1,\n"b": oops\n}', 3],
  ['\n[1]', 1],
])('the error in %j is on line %d', (text, errorLine) => expect(parseSampleData(text)).toEqual({ errorLine }));

test('an error without a position is found by the source that it quotes', () => {
  const error = { code: 'template_error', message: 'CSS syntax error: Unknown word, in "color {{ … }}"' };
  expect(findErrorLine('<style>\np {\n  color {{ data.color }}\n}</style>', error)).toBe(3);
});
