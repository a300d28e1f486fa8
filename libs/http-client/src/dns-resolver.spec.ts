import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { DnsResolver } from './dns-resolver.ts';

const TYPE_A = 1;
const IPV4 = [127, 0, 0, 1];
const IPV6 = [...new Array(15).fill(0), 1];

test('an A record that arrives long after the AAAA record is still used, and comes first', async () => {
  const server = createSocket('udp4', (query, { port, address }) => {
    const end = query.indexOf(0, 12) + 5;
    const type = query.readUInt16BE(end - 4);
    const data = type === TYPE_A ? IPV4 : IPV6;
    const header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0];
    const record = [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 60, 0, data.length, ...data];
    const reply = Buffer.from([...header, ...query.subarray(12, end), ...record]);
    timers.push(setTimeout(() => server.send(reply, port, address), type === TYPE_A ? 150 : 0));
  });
  const timers = [];
  await once(server.bind(0, '127.0.0.1'), 'listening');
  const names = new DnsResolver([`127.0.0.1:${server.address().port}`]);
  try {
    expect((await names.resolve('both.test'))[0]).toBe('127.0.0.1');
  } finally {
    timers.forEach(clearTimeout);
    names.close();
    server.close();
  }
});
