// Receives OTLP traces over HTTP and forwards them in Zipkin's format, for a Jaeger that predates OTLP. It imports only
// Node, so that an image can hold this file alone.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface ZipkinSpan {
  traceId: string;
  id: string;
  parentId?: string;
  name: string;
  /** Microseconds, as is the duration. */
  timestamp: number;
  duration: number;
  localEndpoint: { serviceName: string };
  tags: Record<string, string>;
}

/** The fields of a protobuf message, by the numbers that OTLP's `trace.proto` and `common.proto` give them. */
function readMessage(bytes: Buffer = Buffer.alloc(0)) {
  const fields: { number: number; value: Buffer | bigint }[] = [];
  let at = 0;
  const varint = () => {
    for (let value = 0n, shift = 0n; ; shift += 7n) {
      const byte = bytes.readUInt8(at++);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
  };
  while (at < bytes.length) {
    const key = Number(varint());
    const wireType = key & 7;
    const length = wireType === 2 ? Number(varint()) : wireType === 1 ? 8 : 4;
    fields.push({ number: key >> 3, value: wireType === 0 ? varint() : bytes.subarray(at, (at += length)) });
  }
  const all = (number: number) =>
    fields.filter((field) => field.number === number).map((field) => field.value as Buffer);
  return { first: fields[0], all, one: (number: number) => all(number)[0] };
}

function readAttribute(bytes: Buffer): [string, string] {
  const pair = readMessage(bytes);
  const { number, value } = readMessage(pair.one(2)).first ?? { number: 1, value: '' };
  const readers: Record<number, () => unknown> = {
    1: () => value,
    2: () => value === 1n,
    3: () => BigInt.asIntN(64, value as bigint),
    4: () => (value as Buffer).readDoubleLE(),
  };
  return [String(pair.one(1)), String(readers[number]?.() ?? '(a list)')];
}

function readSpan(bytes: Buffer, serviceName: string): ZipkinSpan {
  const span = readMessage(bytes);
  const microseconds = (field: number) => Number(span.one(field)!.readBigUInt64LE() / 1000n);
  const status = readMessage(span.one(15));
  const error = Number(status.one(3)) === 2 ? { error: String(status.one(2) ?? true) } : undefined;
  return {
    traceId: span.one(1)!.toString('hex'),
    id: span.one(2)!.toString('hex'),
    parentId: span.one(4)?.toString('hex') || undefined,
    name: String(span.one(5)),
    timestamp: microseconds(7),
    duration: Math.max(1, microseconds(8) - microseconds(7)),
    localEndpoint: { serviceName },
    tags: { ...Object.fromEntries(span.all(9).map(readAttribute)), ...error },
  };
}

function readExport(body: Buffer): ZipkinSpan[] {
  return readMessage(body)
    .all(1)
    .map(readMessage)
    .flatMap((group) => {
      const resource = Object.fromEntries(readMessage(group.one(1)).all(1).map(readAttribute));
      const spans = group.all(2).flatMap((scope) => readMessage(scope).all(2));
      return spans.map((span) => readSpan(span, resource['service.name']!));
    });
}

/** Listens for OTLP in protobuf, and hands each batch to `take`. */
export async function receiveOtlp(take: (spans: ZipkinSpan[]) => unknown, host = '127.0.0.1', port = 0) {
  const server = createServer((request, response) => {
    if (request.url !== '/v1/traces') return void response.writeHead(404).end();
    buffer(request)
      .then((body) => take(readExport(body)))
      .then(
        () => response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end(),
        (error) => response.writeHead(503).end(String(error)),
      );
  });
  await once(server.listen(port, host), 'listening');
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

export function startBridge(zipkinUrl: string, host?: string, port?: number) {
  const post = async (spans: ZipkinSpan[]) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(spans) };
    const response = await fetch(`${zipkinUrl}/api/v2/spans`, request);
    const text = await response.text();
    if (!response.ok) throw new Error(`Jaeger responded with ${response.status}: ${text}`);
  };
  return receiveOtlp(post, host, port);
}
