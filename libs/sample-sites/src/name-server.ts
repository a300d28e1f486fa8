import { createSocket } from 'node:dgram';
import { once } from 'node:events';

const HEADER_BYTES = 12;
const TYPE_A = 1;
const NOERROR_FLAGS = 0x8180;
const NXDOMAIN_FLAGS = 0x8183;
/** A pointer to the question's name, type A, class IN, TTL 60 and data length 4. */
const RECORD = [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4];

/** An IPv4 address, `silent` for no response, or `unknown` for NXDOMAIN. */
export type NameAnswer = `${number}.${number}.${number}.${number}` | 'silent' | 'unknown';

function resolveByPrefix(name: string): NameAnswer {
  if (name.startsWith('silent')) return 'silent';
  return name.startsWith('unknown') ? 'unknown' : '127.0.0.1';
}

function readQuestion(query: Buffer) {
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  for (let length; (length = query[offset++]); offset += length) {
    labels.push(query.toString('latin1', offset, offset + length));
  }
  if (offset + 4 > query.length) return undefined;
  return { name: labels.join('.').toLowerCase(), type: query.readUInt16BE(offset), end: offset + 4 };
}

export type NameServer = Awaited<ReturnType<typeof startNameServer>>;

/** A loopback DNS server. By default names resolve to 127.0.0.1, unless they start with `silent` or `unknown`. */
export async function startNameServer(resolveName: (name: string) => NameAnswer = resolveByPrefix) {
  const queryCounts = new Map<string, number>();
  const socket = createSocket({ type: 'udp4', recvBufferSize: 1 << 20 }, (query, sender) => {
    const question = readQuestion(query);
    if (!question) return;
    queryCounts.set(question.name, (queryCounts.get(question.name) ?? 0) + 1);
    const answer = resolveName(question.name);
    if (answer === 'silent') return;
    const record =
      answer !== 'unknown' && question.type === TYPE_A ? [...RECORD, ...answer.split('.').map(Number)] : [];
    const response = Buffer.concat([query.subarray(0, question.end), Buffer.from(record)]).fill(0, 6, HEADER_BYTES);
    response.writeUInt16BE(answer === 'unknown' ? NXDOMAIN_FLAGS : NOERROR_FLAGS, 2);
    response.writeUInt16BE(record.length > 0 ? 1 : 0, 6);
    socket.send(response, sender.port, sender.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  return {
    /** For `LINKCARD_DNS_SERVERS`. */
    address: `127.0.0.1:${socket.address().port}`,
    queries: (name: string) => queryCounts.get(name) ?? 0,
    close: () => new Promise<void>((resolve) => socket.close(resolve)),
  };
}
