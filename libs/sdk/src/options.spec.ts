import { card, createClient, createLinkcard, preview } from './index.entry.ts';

// Every case is rejected before a connection is made.
const url = 'http://127.0.0.1:1';
const client = createClient({ url, key: 'k' });

test.each<[string, () => unknown]>([
  ['apiKey: is not an option', () => createClient({ url, apiKey: 'k' })],
  ['baseUrl: is not an option', () => createClient({ baseUrl: url })],
  ['options: ', () => createClient(url)],
  ['thme: is not an option. The nearest name is theme', () => card(url, { thme: 'dark' })],
  ['lang: is not an option', () => preview(url, { lang: 'ko' })],
  ['timeout: is not an option', () => client.card(url, { timeout: 5 })],
  ['wait: must be a number', () => client.card(url, { wait: '5s' })],
  ['until: must be one of', () => client.getCard('a', { until: 'done' })],
  ['refresh: is not an option', () => client.getCard('a', { refresh: true })],
  ['format: is not an option', () => client.image({ image: null }, { format: 'png' })],
  ['expects a card', () => client.image('a')],
  ['force: is not an option', () => client.deleteCard('a', { force: true })],
  ['Expected an id', () => client.deleteCard(undefined)],
  ['theme: is not an option', () => client.deleteUrl(url, { theme: 'dark' })],
  ['wait: is not an option', () => client.createBatch([url], { wait: 5 })],
  ['until: is not an option', () => client.getBatch('a', { until: 'ready' })],
  ['limit: is not an option', () => client.batchResults('a', { limit: 1 }).next()],
  ['cards: is not an option', () => client.deleteBatch('a', { cards: true })],
  ['id: is not an option', () => client.events({ id: 'a' }).next()],
  ['The nearest name is expiresAt', () => client.signedLink(url, { expires: 60 })],
  ['expiresAt: must be a valid Date', () => client.signedLink(url, { expiresAt: new Date('never') })],
  ['theme: must be one of light, dark', () => client.signedLink(url, { theme: 'blue' })],
])('OptionError: %s', async (message, call) => {
  await expect((async () => call())()).rejects.toMatchObject({
    name: 'OptionError',
    message: expect.stringContaining(message),
  });
});

test('createLinkcard rejects unknown settings, and accepts a copy of the environment', () => {
  expect(() => createLinkcard({ LINKCARD_DENY_HOST: 'a.example' })).toThrow('Did you mean LINKCARD_DENY_HOSTS?');
  expect(() => createLinkcard({ theme: 'dark' })).toThrow('theme: is not a setting');
  expect(() => createLinkcard({ ...process.env, LINKCARD_LANGUAGE: 'ko' })).not.toThrow();
});
