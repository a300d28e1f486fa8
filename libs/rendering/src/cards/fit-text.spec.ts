import type { Node } from '@takumi-rs/core';
import { PAGES } from '../../test/samples.ts';
import { TextRenderer } from '../text/text-renderer.ts';
import { fitParagraph, LineFitter, truncateAtWord } from './fit-text.ts';
import { createBox } from './nodes.ts';

async function createMeasure(text: string) {
  const textRenderer = new TextRenderer(undefined);
  const fontFamilies = await textRenderer.loadFonts(text, 'sc');
  return async (node: Node, width: number) =>
    (await textRenderer.renderer.measure(createBox({ width, flexDirection: 'column' }, node), { width, fontFamilies }))
      .children[0];
}

test.each([
  ['Boats, swimmers and herons', 12, 'Boats…'],
  ['Boats, swimmers and herons', 14, 'Boats, swimmers…'],
  ['A long-delayed plan', 9, 'A long…'],
  ['Averylongwordwithoutanybreakatallinit', 30, 'Averylongwordwithoutanybreakat…'],
  ['我们用七天，记录了十二个村庄', 11, '我们用七天，记录了十二…'],
])('%s cut after %i characters is %s', (text, visibleCount, expected) =>
  expect(truncateAtWord(text, visibleCount)).toBe(expected),
);

test.each([PAGES.long.description!, PAGES.russian.description!, PAGES.arabic.title!])(
  'at any width, %s is laid out as whole words and one ellipsis',
  async (text) => {
    const measure = await createMeasure(text);
    const createNode = (line: string): Node => ({
      type: 'text',
      text: line,
      style: { display: 'block', fontSize: 40, lineClamp: 2, textOverflow: 'ellipsis' },
    });
    for (let width = 300; width <= 460; width += 7) {
      const { node } = await fitParagraph(text, { width, size: 40, lines: 2 }, createNode, measure);
      const fitted: string = (node as any).text;
      expect(fitted).toMatch(/\S…$/);
      expect(text.slice(fitted.length - 1)).toMatch(/^[\s,]/);
      const drawn = (await measure(node, width)).runs.map((run) => run.text).join('');
      expect(drawn.replace(/\s/g, '')).toHaveLength(fitted.replace(/\s/g, '').length);
    }
  },
);

test('LineFitter gives the most whole words that fit one line', async () => {
  const text = PAGES.long.description!;
  const measure = await createMeasure(text);
  const createNode = (line: string): Node => ({ type: 'text', text: line, style: { display: 'block', fontSize: 28 } });
  const fitter = new LineFitter();
  for (let width = 400; width <= 1100; width += 13) {
    const fitted = (await fitter.truncate(text, width, createNode, measure))!;
    expect(text.slice(fitted.length - 1)).toMatch(/^[\s,]/);
    const { runs } = await measure(createNode(fitted), width);
    expect(runs).toHaveLength(1);
    expect(runs[0].width).toBeGreaterThan(width - 200);
  }
  expect(await fitter.truncate(PAGES.arabic.title!, 400, createNode, measure)).toBeNull();
});
