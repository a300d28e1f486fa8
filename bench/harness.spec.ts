import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { renderChart, getTicks } from './chart.ts';
import { Client } from './client.ts';
import { runClosedLoop, runOpenLoop } from './load.ts';
import { fillTables, type Row } from './tables.ts';

test('an open loop keeps its schedule while all calls are pending', async () => {
  const { promise: allStarted, resolve } = Promise.withResolvers<void>();
  let started = 0;
  const due = await runOpenLoop(200, { count: 5 }, async (dueAt) => {
    if (++started === 5) resolve();
    return allStarted.then(() => dueAt);
  });
  expect(due.map((at) => Math.round(at - due[0]))).toEqual([0, 5, 10, 15, 20]);
});

test('a closed loop keeps its concurrency', async () => {
  let [running, maxRunning, ended] = [0, 0, 0];
  await runClosedLoop(3, { count: 10 }, async () => {
    maxRunning = Math.max(maxRunning, ++running);
    await sleep(1);
    [running, ended] = [running - 1, ended + 1];
  });
  expect([maxRunning, ended]).toEqual([3, 10]);
});

test('the client assembles a response from several chunks, and rejects a truncated one', async () => {
  const scripts = [
    ['HTTP/1.1 202 Accepted\r\nContent-Le', 'ngth: 5\r\n\r', '\nhe', 'llo'],
    ['HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhe'],
  ];
  const server = createServer({ noDelay: true }, (socket) =>
    socket.on('data', async () => {
      const chunks = scripts.shift()!;
      const isLast = scripts.length === 0;
      for (const chunk of chunks) await sleep(5, socket.write(chunk));
      if (isLast) socket.end();
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = new Client(`http://127.0.0.1:${(server.address() as any).port}`);
  try {
    const { status, body } = await client.get('/');
    expect([status, String(body)]).toEqual([202, 'hello']);
    await expect(client.get('/')).rejects.toThrow('before the response was complete');
  } finally {
    client.close();
    server.close();
  }
});

test('fillTables replaces the text between markers and marks a missed target', () => {
  const figures = { Ratio: { value: 1.5, atMost: 1.25 }, Samples: { value: 1300 } };
  const row: Row = { table: 'a', subject: 'Case', figures, commit: 'c', machine: 'm', scale: 1, at: '' };
  const page = 'Before\n<!-- bench:a -->\nold\n<!-- /bench -->\nBetween\n<!-- bench:b --><!-- /bench -->';
  const filled = fillTables(page, [row], []);
  expect(filled).toMatch(/^Before.*\| 1\.5 \(≤ 1\.25, \*\*missed\*\*\) \| 1,300 \|.*Between.*Not measured yet/s);
  expect(filled).not.toContain('old');
  expect(fillTables(filled, [row], [])).toBe(filled);
});

test('a chart has round ticks that cover its data, and escapes names', () => {
  expect(getTicks(230)).toEqual([0, 50, 100, 150, 200, 250]);
  expect(getTicks(0.3)).toEqual([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]);
  const svg = renderChart([{ title: '', xLabel: '', yLabel: '', series: [{ name: '<b>', points: [[0, 0]] }] }]);
  expect(svg).not.toMatch(/<b>|NaN/);
});
