import { createEmptyPreview, type Lane, type RenderJob, renderOptionsSchema, type Result } from '#contracts';
import { MemoryBroker } from '#messaging';
import { start } from '../src/main.ts';

/** The time that each job has already spent in its queue. */
export const QUEUE_WAIT_MS = 40;
const LEASE_MS = 60_000;

export type RendererApp = Awaited<ReturnType<typeof startRendererApp>>;

/** Starts the renderer on an in-memory broker. */
export async function startRendererApp(env: Record<string, string>) {
  const resolvers = new Map<string, (result: Result) => void>();
  const broker = new MemoryBroker();
  broker.consume('result', 16, async (result) => resolvers.get(result.lease.cardId)!(result));
  const app = await start({ env, broker });
  return {
    /** Publishes the job of a text card with `changes` applied, and resolves to its result. */
    async render(changes: Partial<RenderJob>, lane: Lane): Promise<Result> {
      const cardId = `card-${resolvers.size}`;
      const result = new Promise<Result>((resolve) => resolvers.set(cardId, resolve));
      await broker.publish(`render.${lane}`, { ...createJob(cardId, lane), ...changes }, LEASE_MS);
      return result;
    },
    async stop(): Promise<void> {
      await app.stop();
      await broker.close();
    },
  };
}

function createJob(cardId: string, lane: Lane): RenderJob {
  const sentAt = Date.now() - QUEUE_WAIT_MS;
  return {
    lease: { cardId, generation: 1, lane, sentAt, leaseEndsAt: sentAt + LEASE_MS, suspect: false, traceparent: null },
    renderOptions: renderOptionsSchema.parse({}),
    preview: { ...createEmptyPreview('https://site.example/'), title: 'A title' },
    sourceImage: null,
    icon: null,
    pictureFailed: false,
    placeholder: false,
    timings: {},
  };
}
