import type { ReplicaChannel, ReplicaHandlers } from '#messaging';
import { HostPermitClient } from './host-permit-client.ts';
import { HostPermitServer, permitReplySchema, permitUpdateSchema } from './host-permit-server.ts';
import { type HostLimits, HostQueues } from './host-queues.ts';

export const PERMIT_CHECK_MS = 100;

/** Calls `check` periodically, and returns the function that stops that. */
export function schedulePermitChecks(check: () => void): () => void {
  // After the poll phase, so that a blocked event loop first reads the messages that arrived meanwhile.
  const timer = setInterval(() => setImmediate(check), PERMIT_CHECK_MS).unref();
  return () => clearInterval(timer);
}

/** Host queues whose limits apply to all fetchers together. Any of them may become the leader, so each has a server. */
export function createSharedHostQueues(
  limits: HostLimits,
  openChannel: (handlers: ReplicaHandlers) => ReplicaChannel,
): { hosts: HostQueues; close: () => void } {
  const now = () => performance.now();
  const client = new HostPermitClient(limits, (update) => channel.sendToLeader(update), now);
  const server = new HostPermitServer(
    new HostQueues(limits, now),
    (id, reply) => channel.sendToReplica(id, reply),
    now,
  );
  const channel: ReplicaChannel = openChannel({
    onConnect: () => client.sendSnapshot(),
    onRequest: (message, replicaId) => server.applyUpdate(replicaId, permitUpdateSchema.parse(message)),
    onReply: (message) => client.applyReply(permitReplySchema.parse(message)),
  });
  const close = schedulePermitChecks(() => {
    client.checkLeader();
    server.advance();
  });
  return { hosts: client, close };
}
