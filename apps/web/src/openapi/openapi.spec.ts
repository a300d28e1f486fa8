import { readFileSync } from 'node:fs';
import { createImage, createSqliteStore, startWeb } from '../../test/harness.ts';

// The workers are fakes, so the examples' URLs are not fetched.
test("every operation's example succeeds with a status that the document describes", async () => {
  const web = await startWeb(createSqliteStore());
  const image = createImage('jpeg', readFileSync('docs/gallery/card.jpg'));
  web.workers.onJob = (job) => web.workers.ready(job, { image });
  const { paths } = (await web.get('/v1/openapi.json')).json;
  const operations = Object.entries<any>(paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).map(([method, operation]) => ({ ...operation, path, method })),
  );

  async function sendExample({ path, method, parameters, requestBody }): Promise<Response> {
    const query = new URLSearchParams();
    for (const { name, in: location, example, 'x-source': source } of parameters) {
      let value = example;
      if (source) {
        const created = await sendExample(operations.find(({ operationId }) => operationId === source.operationId));
        const keys = source.pointer.split('/').slice(1);
        value = keys.reduce((object, key) => object[key], await created.json()).replace(/.*\//, '');
      }
      if (location === 'path') path = path.replace(`{${name}}`, value);
      else if (value !== undefined) query.set(name, value);
    }
    const body = Object.values<any>(requestBody?.content ?? {})[0]?.example;
    return fetch(`${web.url}${path}?${query}`, {
      method: method.toUpperCase(),
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      headers: body && { 'content-type': 'application/json' },
    });
  }

  for (const operation of operations) {
    const { ok, status, body } = await sendExample(operation);
    await body?.cancel();
    expect([operation.operationId, ok, status in operation.responses]).toEqual([operation.operationId, true, true]);
  }
});
