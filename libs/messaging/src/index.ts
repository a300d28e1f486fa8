export * from './broker.ts';
export * from './broker-server.ts';
export * from './publish.ts';
export * from './memory/memory-broker.ts';
export * from './on-queue.ts';
export * from './open-broker.ts';
export { getAmqpQueueName } from './queues.ts';
export * from './ipc/ipc-broker.ts';
export * from './quarantine/quarantine.ts';
