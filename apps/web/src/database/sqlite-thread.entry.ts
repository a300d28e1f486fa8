import { parentPort, workerData } from 'node:worker_threads';
import { describeError, SqliteConnection } from './sqlite-connection.ts';
import { getDatabasePath } from './sqlite-files.ts';
import type { ThreadOptions, ThreadReply, ThreadRequest } from './sqlite-thread.ts';
import { SqliteWriter } from './sqlite-writer.ts';

const port = parentPort!;
const { directory, role } = workerData as ThreadOptions;
const writer = role === 'writer' ? new SqliteWriter(directory) : undefined;
const connection = writer ?? new SqliteConnection(getDatabasePath(directory));
const reply = (message: ThreadReply) => port.postMessage(message);

function handleRequest(request: ThreadRequest): unknown {
  if (request === 'passive') return connection.checkpoint(request);
  if (request === 'truncate') return writer!.truncateWal();
  return writer?.write(request.statements, request.isDeletion) ?? connection.runAtomically(request.statements);
}

port.on('message', (request: ThreadRequest | 'close') => {
  if (request === 'close') {
    connection.close();
    port.close();
    return;
  }
  try {
    reply({ value: handleRequest(request) });
  } catch (error) {
    reply(describeError(error));
  }
});
