import type { Job, JobQueue, MessageOf, Queue, RenderJob } from '#contracts';
import { type Broker, PublishRejectedError, type QueueState } from '../broker.ts';

/** A call to the broker of another process or thread. */
export type BrokerCall =
  | { kind: 'publish'; id: number; queue: Queue; message: MessageOf<Queue>; ttlMs: number }
  | { kind: 'inspect'; id: number; queue: Queue };

export interface BrokerReply {
  kind: 'reply';
  id: number;
  state?: QueueState | null;
  error?: { message: string; isRejection: boolean };
  /** The `sourceImage` of a rejected publish, returned because the call may have transferred it. */
  sourceImage?: Uint8Array | undefined;
}

export type ParentMessage = { kind: 'job'; id: number; queue: JobQueue; job: Job } | BrokerReply | { kind: 'drain' };

export type ChildMessage =
  BrokerCall | { kind: 'heartbeat' } | { kind: 'releasePrefetch' | 'done' | 'threw'; id: number };

export function getRenderImage(call: BrokerCall | BrokerReply): Uint8Array | undefined {
  if (call.kind !== 'publish' || !call.queue.startsWith('render.')) return undefined;
  return (call.message as RenderJob).sourceImage ?? undefined;
}

/** Runs `call` on `broker`. Never rejects. */
export async function handleBrokerCall(broker: Broker, call: BrokerCall): Promise<BrokerReply> {
  const reply = { kind: 'reply', id: call.id } as const;
  try {
    if (call.kind === 'inspect') return { ...reply, state: await broker.inspect(call.queue) };
    await broker.publish(call.queue, call.message, call.ttlMs);
    return reply;
  } catch (error) {
    const isRejection = error instanceof PublishRejectedError;
    return { ...reply, error: { message: String(error), isRejection }, sourceImage: getRenderImage(call) };
  }
}
