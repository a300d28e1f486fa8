import * as fc from 'fast-check';
import { CONTAINERS, createTextPage, STRUCTURES, TEXT_UNITS } from '../test/hostile-pages.ts';
import { extractTestMetadata, extractTestPreview, longText } from '../test/pages.ts';

const PAGE_LENGTH = 240_000;
/** The budget per byte, as a multiple of what dense markup costs in the same run. */
const MAX_COST_RATIO = 20;

/** The thread's CPU time, which other processes do not inflate. */
function measureCpuMicroseconds(html: string): number {
  const start = process.threadCpuUsage();
  extractTestMetadata(html);
  const { user, system } = process.threadCpuUsage(start);
  return user + system;
}

let budgetPerByte: number;
beforeAll(() => {
  const denseMarkup = '<p class=a><b>x</b>'.repeat(PAGE_LENGTH / 10) + longText;
  measureCpuMicroseconds(denseMarkup);
  budgetPerByte = (MAX_COST_RATIO * measureCpuMicroseconds(denseMarkup)) / denseMarkup.length;
});

function expectWithinBudget(html: string): void {
  const budget = budgetPerByte * Math.max(html.length, PAGE_LENGTH / 4);
  const first = measureCpuMicroseconds(html);
  // The first run may include compilation or a garbage collection.
  expect(first < budget ? first : measureCpuMicroseconds(html)).toBeLessThan(budget);
}

test.each(Object.entries(STRUCTURES))('%s: CPU time per byte is bounded', (_, createPage) =>
  expectWithinBudget(createPage(PAGE_LENGTH)),
);

test.each(Object.keys(CONTAINERS))('repetitive text in %s: CPU time per byte is bounded', (container) => {
  const unit = fc.array(fc.constantFrom(...TEXT_UNITS), { minLength: 1, maxLength: 3 }).map((units) => units.join(''));
  const property = fc.property(unit, fc.constantFrom(140, 4000, 60_000), (text, textLength) =>
    expectWithinBudget(createTextPage(container, text, textLength, PAGE_LENGTH / 4)),
  );
  fc.assert(property, { seed: 1, numRuns: 12, endOnFailure: true });
});

test('references to a JSON-LD node with 20,000 keys are resolved', () =>
  expect(extractTestPreview(STRUCTURES['references to a large JSON-LD node']!(180_000)).author).toBe('Ann Lee'));
