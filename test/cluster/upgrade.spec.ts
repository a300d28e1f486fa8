import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { projectRoot } from '../../scripts/programs.js';
import { createReleaseClient } from './support/client.ts';
import { installPreviousRelease, installRelease } from './support/install.ts';
import { getJson, getPods, images, pollUntil, waitForTermination } from './support/release.ts';

const client = createReleaseClient();

afterAll(client.close);

test('an upgrade from the previous release updates the CRD, and keeps the key, the cards and their traces', async () => {
  await installPreviousRelease();
  const cards = [await client.createCard(), await client.createCard()];
  const cardImages = [await client.readImage(cards[0]), await client.readImage(cards[1])];
  await client.expectTrace(cards[0]);

  await installRelease();
  await waitForTermination();
  await pollUntil('only pods of the new image', async () => {
    const pods = await getPods(['web', 'fetcher', 'renderer', 'operator']);
    return pods.every((pod) => pod.spec.containers[0].image === images.runtime);
  });

  for (const [index, card] of cards.entries()) await client.expectCardKept(card, cardImages[index]);
  await client.expectTrace(cards[0]);
  await client.expectTrace(await client.createCard());

  const crd = parse(readFileSync(join(projectRoot, 'charts/linkcard/crds/workerscalers.yaml'), 'utf8'));
  expect((await getJson('crd', crd.metadata.name)).spec.versions).toEqual(crd.spec.versions);
});
