import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { logo } from '../../../../libs/rendering/test/images.ts';
import { createPostgresStore, startWeb } from '../../test/harness.ts';

test('a template or an asset that changes on one replica takes effect on the next request to another', async () => {
  const env = await createPostgresStore();
  const [writer, reader] = [await startWeb(env), await startWeb(env)];
  const putTemplate = (html: string) => writer.call('PUT', '/v1/templates/post', { html });
  const putAsset = async (color: string) => {
    const body = await logo(16, color).png().toBuffer();
    await fetch(`${writer.url}/v1/assets/logo`, { method: 'PUT', headers: { 'content-type': 'image/png' }, body });
    return body;
  };
  const requestCard = async () => (await reader.post({ template: 'post' }, '?wait=20')).json;
  const getLastTemplate = () => reader.workers.renderJobs.at(-1).template;

  await Promise.all([putTemplate('<img src="asset:logo">First'), putAsset('#f00')]);
  const first = await requestCard();
  const firstImage = (await reader.get(first.image.url)).bytes;
  expect((await requestCard()).id).toBe(first.id);

  await putTemplate('<img src="asset:logo">Second');
  const second = await requestCard();
  expect(getLastTemplate().source.html).toContain('Second');

  const asset = await putAsset('#00f');
  const third = await requestCard();
  expect(asset.equals(getLastTemplate().assets[0].bytes)).toBe(true);
  expect(new Set([first.id, second.id, third.id]).size).toBe(3);
  expect((await writer.get(first.image.url)).bytes).toEqual(firstImage);

  await writer.delete('/v1/templates/post');
  expect((await reader.post({ template: 'post' })).status).toBe(404);
});

test("one client's concurrent uploads are checked in one process", async () => {
  const web = await startWeb({ LINKCARD_TEMPLATE_PROCESSES: '5' });
  let processCount = 0;
  const countProcess = () => processCount++;
  subscribe('child_process', countProcess);
  const uploads = [...'abcd'].map((name) => web.call('PUT', `/v1/templates/${name}`, { html: name }));
  const responses = await Promise.all(uploads).finally(() => unsubscribe('child_process', countProcess));
  expect(responses.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect(processCount).toBe(1);
});
