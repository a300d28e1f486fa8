import * as fc from 'fast-check';
import { Tokenizer as ReferenceTokenizer } from 'htmlparser2';
import { NO_ATTRIBUTES } from './attributes.ts';
import { Tokenizer } from './tokenizer.ts';

type Token = [type: 'text' | 'close', value: string] | [type: 'open', name: string, attributes: object];

function tokenize(html: string, chunkSizes = [html.length], isXml = false): Token[] {
  const tokens: Token[] = [];
  const tokenizer = new Tokenizer(
    {
      open: (name, attributes) => tokens.push(['open', name, attributes]),
      close: (name) => tokens.push(['close', name]),
      text: (text) => tokens.push(['text', text]),
      inSvg: false,
    },
    isXml,
  );
  for (let start = 0, index = 0; start < html.length; index += 1) {
    tokenizer.write(html.slice(start, (start += chunkSizes[index % chunkSizes.length]!)));
  }
  tokenizer.end();
  return tokens;
}

/** The tokens that htmlparser2 finds, with adjacent text merged and unknown attributes dropped. */
function tokenizeWithReference(html: string): Token[] {
  const tokens: Token[] = [];
  let [tag, name, value, attributes] = ['', '', '', {} as Record<string, string>];
  const ignore = () => {};
  const endTag = () => tokens.push(['open', tag, attributes]);
  const getName = (start: number, end: number) => html.slice(start, end).toLowerCase();
  const tokenizer = new ReferenceTokenizer(
    { decodeEntities: false },
    {
      onopentagname: (start, end) => ([tag, attributes] = [getName(start, end).slice(0, 64), {}]),
      onattribname: (start, end) => ([name, value] = [getName(start, end), '']),
      onattribdata: (start, end) => (value += html.slice(start, end)),
      onattribend: () => name in NO_ATTRIBUTES && (attributes[name] ??= value),
      onopentagend: endTag,
      onselfclosingtag: endTag,
      onclosetag: (start, end) => tokens.push(['close', getName(start, end).slice(0, 64)]),
      ontext(start, end) {
        const last = tokens.at(-1);
        if (last?.[0] === 'text') last[1] += html.slice(start, end);
        else tokens.push(['text', html.slice(start, end)]);
      },
      onattribentity: ignore,
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onend: ignore,
      onprocessinginstruction: ignore,
      ontextentity: ignore,
    },
  );
  tokenizer.write(html);
  return tokens;
}

// prettier-ignore
const FRAGMENTS = [
  '<', '>', '</', '/', '/>', '=', '"', "'", ' ', '\n', '-', '!', 'a', 'é', '<a ', '<DIV', '</div>', '<x-y', ' href', ' ID=', ' data-x="',
  ' class="a b"', '<!--', '-->', '--!>', '<!', '<?', '<!DOCTYPE html>', '<![CDATA[', ']]>', '<script>', '</SCRIPT', '</script>',
  '</scripts>', '<title', '</title >', '<style/>', '</style>', 'n'.repeat(70),
];
/** Ends any open token, because the two differ in what they emit for a truncated one. */
const SUFFIX = ` "'> "'> --> ]]></script></style></title><p>`;

test('the tokens of any markup, in any chunks, are those that htmlparser2 finds', () => {
  const markup = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 25, size: 'max' });
  const chunkSizes = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 });
  const property = fc.property(markup, chunkSizes, (fragments, sizes) => {
    const html = fragments.join('') + SUFFIX;
    expect(tokenize(html, sizes)).toEqual(tokenizeWithReference(html));
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test('the text of an unclosed title is kept, and a truncated tag is dropped', () => {
  expect(tokenize('<title>Big news').at(-1)).toEqual(['text', 'Big news']);
  expect(tokenize('news<a href="/a')).toEqual([['text', 'news']]);
});

test('in XML, CDATA is text and a script can close itself', () =>
  expect(tokenize('<script/><![CDATA[a<b>]]>c<p>', [3], true).slice(1)).toEqual([
    ['text', 'a<b>c'],
    ['open', 'p', {}],
  ]));
