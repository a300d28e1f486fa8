import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { receiveResponse, sendRequest } from './send-request.ts';

test("a connection is freed if its response arrives before the request's write is reported as ended", async () => {
  const url = new URL('https://example.test/');
  const socket: any = new Duplex({
    read() {},
    write(chunk, _encoding, callback) {
      if (chunk.length > 0) this.push('HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok');
      setTimeout(callback, 20);
    },
  });
  let freeCount = 0;
  socket.on('free', () => freeCount++);

  await sendRequest(socket, url, { headers: {} });
  const { body } = await receiveResponse(socket, url);
  expect([String(await body.read()), await body.read()]).toEqual(['ok', undefined]);
  await sleep(100);
  expect(freeCount).toBe(1);
});
