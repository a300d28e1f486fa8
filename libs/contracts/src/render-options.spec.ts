import { getRenderKey, normalizeRenderOptions, renderOptionsSchema } from './render-options.ts';

test.each([
  [{}, 'large light jpeg 1200'],
  [{ layout: 'compact', width: 320, height: 99, fit: 'cover' }, 'compact light jpeg 1200'],
  [{ layout: 'none', theme: 'dark', format: 'png', accentColor: 'auto' }, 'none light jpeg 1200'],
  [{ layout: 'picture' }, 'picture light jpeg 1200'],
  [{ layout: 'picture', width: '320' }, 'picture light jpeg 320'],
  [{ layout: 'picture', width: 640, height: 1280, fit: 'inside', accentColor: 'f80' }, 'picture light jpeg 640'],
  [{ layout: 'picture', width: 640, height: 100 }, 'picture light jpeg 640 height=100'],
  [{ layout: 'picture', height: 96, fit: 'Cover' }, 'picture light jpeg 96 height=96 fit=cover'],
  [{ layout: 'screenshot', fit: 'cover' }, 'screenshot light jpeg 1280 height=800'],
  [{ accentColor: ' F80' }, 'large light jpeg 1200 accentColor=#ff8800'],
  [{ accentColor: 'AUTO' }, 'large light jpeg 1200 accentColor=auto'],
])('%j has the key "%s", also after normalization', (input, expectedKey) => {
  const options = renderOptionsSchema.parse(input);
  expect([getRenderKey(options), getRenderKey(normalizeRenderOptions(options))]).toEqual([expectedKey, expectedKey]);
});

test.each([
  ['width', 15],
  ['height', 2401],
  ['width', '99.5'],
  ['fit', 'fill'],
  ['accentColor', 'blue'],
  ['accentColor', '#12345'],
])('%s=%s is rejected', (name, value) => {
  expect(renderOptionsSchema.safeParse({ [name]: value }).error?.issues).toMatchObject([{ path: [name] }]);
});
