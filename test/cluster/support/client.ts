import { randomUUID } from 'node:crypto';
import { createPortForward, getApiKey, pollUntil } from './release.ts';
import { siteUrl } from './site.ts';

/** Calls the release's web and Jaeger through port-forwards. Close it after use. */
export function createReleaseClient() {
  const web = createPortForward('web', 8080);
  const jaeger = createPortForward('jaeger', 16686);
  let apiKey: string | undefined;

  async function callApi(path: string, init: RequestInit = {}) {
    apiKey ??= await getApiKey();
    return web.fetch(path, {
      ...init,
      headers: { authorization: `Bearer ${apiKey}`, 'content-type': 'application/json' },
    });
  }

  /** Creates the card of a new page under `directory` of the test's site, and waits until it is ready. */
  async function createCard(directory = 'pages') {
    const name = randomUUID();
    const body = JSON.stringify({ url: `${siteUrl}/${directory}/${name}` });
    const requestCard = async () => {
      const response = await callApi('/v1/cards?wait=30', { method: 'POST', body });
      if (response.status !== 200) throw new Error(`web responded with ${response.status}: ${response.bytes}`);
      return response.json();
    };
    const card = await pollUntil('a finished card', requestCard, 480_000);
    expect(card.browserError ?? null).toBeNull();
    expect(card).toMatchObject({ status: 'ready', error: null, preview: { title: `Page ${name}` } });
    return card;
  }

  const readImage = async (card: any) => (await web.fetch(card.image.url)).bytes;

  async function expectCardKept(expectedCard: any, expectedImage: Buffer) {
    const card = await pollUntil('the store to respond', async () => {
      const response = await callApi(`/v1/cards/${expectedCard.id}`);
      return response.status < 500 && response.json();
    });
    expect(card).toMatchObject({ status: 'ready', preview: expectedCard.preview, image: expectedCard.image });
    expect((await readImage(expectedCard)).equals(expectedImage)).toBe(true);
  }

  async function getTracedServices(card: any) {
    const [trace] = (await jaeger.fetch(`/api/traces/${card.traceId}`)).json().data ?? [];
    const names = Object.values<any>(trace?.processes ?? {}).map((process) => process.serviceName);
    return [...new Set(names)].sort();
  }

  /** Expects spans from exactly `services`, which are in alphabetical order. */
  async function expectTrace(card: any, services = ['fetcher', 'renderer', 'web']) {
    const hasAllSpans = async () => (await getTracedServices(card)).length >= services.length;
    await pollUntil(`the spans of ${services.join(', ')}`, hasAllSpans);
    expect(await getTracedServices(card)).toEqual(services.map((service) => `linkcard-${service}`));
  }

  const close = () => Promise.all([web.close(), jaeger.close()]);
  return { web, callApi, createCard, readImage, expectCardKept, expectTrace, close };
}
