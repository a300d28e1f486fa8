import { setTimeout as sleep } from 'node:timers/promises';
import { type Card, isFinished } from '#contracts';
import { startGatedSite } from './gated-site.ts';
import { type Command, type Linkcard, startLinkcard } from './linkcard.ts';
import { waitUntil } from './wait-until.ts';

/** Short leases, and timeouts long enough that no healthy page times out on a slow machine. */
const SETTINGS = {
  LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
  LINKCARD_LEASE_SECONDS: '8',
  LINKCARD_AMQP_TIMEOUT_SECONDS: '4',
  LINKCARD_PAGE_TIMEOUT_SECONDS: '60',
  LINKCARD_PICTURE_TIMEOUT_SECONDS: '60',
  LINKCARD_LIVE_WAIT_SECONDS: '600',
};
const SETTLE_MS = 150_000;

/** A process rejects a lease below its fetch timeouts. Web sets the lease and the fetcher applies the timeouts. */
function getOverrides(command: Command, settings: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (command === 'web') return { LINKCARD_PAGE_TIMEOUT_SECONDS: '0.4', LINKCARD_PICTURE_TIMEOUT_SECONDS: '0.4' };
  const timeoutSeconds =
    Number(settings.LINKCARD_PAGE_TIMEOUT_SECONDS) + Number(settings.LINKCARD_PICTURE_TIMEOUT_SECONDS);
  const LINKCARD_LEASE_SECONDS = String(Math.max(timeoutSeconds + 1, Number(settings.LINKCARD_LEASE_SECONDS)));
  return { LINKCARD_DATABASE_URL: undefined, LINKCARD_LEASE_SECONDS };
}

export type Deployment = Awaited<ReturnType<typeof createDeployment>>;

export function post(url: string, body: object, headers = {}) {
  return fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
}

/** Services on one broker and database, a site for them to fetch, and a record of every card that they accepted. */
export async function createDeployment(shared: NodeJS.ProcessEnv, siteOptions?: { delayMs: number }) {
  const site = await startGatedSite(siteOptions);
  const starting: Promise<Linkcard>[] = [];
  const latest = {} as Record<Command, Linkcard>;
  const accepted = new Map<string, Card>();
  const regressedCards: Card[] = [];
  let closed = false;

  async function start(command: Command, env: NodeJS.ProcessEnv = {}, options?: { ready: boolean }) {
    const settings = { ...SETTINGS, ...shared, ...env };
    starting.push(startLinkcard(command, { ...settings, ...getOverrides(command, settings) }, options));
    return (latest[command] = await starting.at(-1)!);
  }

  const api = () => `${(latest.web ?? latest.serve).url}/v1`;

  async function read(id: string, query = ''): Promise<Card> {
    const before = accepted.get(id);
    const response = await fetch(`${api()}/cards/${id}${query}`);
    const card = (await response.json()) as Card;
    if (!response.ok) throw new Error(`Reading a card gave ${response.status}: ${JSON.stringify(card)}`);
    if (before && isFinished(before.status) && JSON.stringify(card) !== JSON.stringify(before))
      regressedCards.push(card);
    if (!isFinished(accepted.get(id)!.status)) accepted.set(id, card);
    return card;
  }

  async function accept(url: string, options = {}): Promise<Card> {
    const response = await post(`${api()}/cards`, { url, ...options });
    const card = (await response.json()) as Card;
    if (response.status !== 202) throw new Error(`Asking for a card gave ${response.status}: ${JSON.stringify(card)}`);
    accepted.set(card.id, card);
    return card;
  }

  const acceptNew = (count: number) => Promise.all(site.newUrls(count).map((url) => accept(url)));

  /** Polls the newest cards, to detect a finished one that changes during a fault. */
  async function watch() {
    for (; !closed; await sleep(250)) await Promise.allSettled([...accepted.keys()].slice(-12).map((id) => read(id)));
  }
  const watching = watch();

  /** Waits until every accepted card has finished, and returns their current state. */
  async function waitForAllCards(): Promise<Card[]> {
    const cards = [];
    for (const id of accepted.keys()) {
      const ended = () => read(id, '?wait=5').then((card) => isFinished(card.status) && card);
      cards.push((await waitUntil(`the end of ${accepted.get(id)!.url}`, ended, SETTLE_MS)) as Card);
    }
    return cards;
  }

  const waitForWorkers = () =>
    waitUntil('web to see the workers', async () => {
      const { workers } = (await (await fetch(`${api()}/status`)).json()) as { workers: Record<string, number> };
      return workers.fetcher && workers.renderer;
    });

  return {
    site,
    /** The last started process of each kind. Calls go to the last web. */
    latest,
    api,
    start,
    accept,
    acceptNew,
    read,
    waitForAllCards,
    waitForWorkers,
    async startAll(env?: NodeJS.ProcessEnv) {
      await Promise.all((['web', 'fetcher', 'renderer'] as const).map((command) => start(command, env)));
      await waitForWorkers();
    },
    /** Accepts cards whose pages are being fetched, and stay so until `site.release()`. */
    async putInFlight(count = 6) {
      site.hold();
      const cards = await acceptNew(count);
      await waitUntil('the fetches to start', () => cards.every(({ url }) => site.visits(url) > 0), SETTLE_MS);
      return cards;
    },
    /** Every accepted card ends ready with its own title and a stored image, and none changed once it was finished. */
    async expectAllReady() {
      const cards = await waitForAllCards();
      expect(cards.map(({ status, error, preview }) => [status, error, preview?.title])).toEqual(
        cards.map(({ url }) => ['ready', null, new URL(url).pathname]),
      );
      const images = cards.map(({ image }) => fetch(new URL(image!.url, api()), { method: 'HEAD' }));
      expect((await Promise.all(images)).filter((response) => !response.ok)).toEqual([]);
      expect(regressedCards).toEqual([]);
    },
    async close() {
      closed = true;
      await Promise.allSettled(starting.map(async (service) => (await service).kill()));
      await watching;
      site.close();
    },
  };
}
