import type { Socket } from 'node:net';
import { DEFAULT_MAX_URL_LENGTH } from '#contracts';
import type { Deadline } from './deadline.ts';
import { type RawResponse, receiveResponse, sendRequest } from './send-request.ts';

const MAX_BYTES = 64 * 1024;
const MAX_REDIRECTS = 2;

/** Downloads a file of at most `MAX_BYTES` over the sockets of `connect`. Undefined for any other response. */
export async function downloadSmallFile(
  startUrl: URL,
  connect: (url: URL) => Promise<Socket>,
  userAgent: string,
  deadline: Deadline,
): Promise<Buffer | undefined> {
  let url: URL | null = startUrl;
  for (
    let redirectCount = 0;
    url && /^https?:$/.test(url.protocol) && redirectCount <= MAX_REDIRECTS;
    redirectCount++
  ) {
    const socket = await connect(url);
    try {
      await deadline.race(sendRequest(socket, url, { headers: { host: url.host, 'user-agent': userAgent } }));
      const { response, body }: RawResponse = await deadline.race(receiveResponse(socket, url));
      if (response.statusCode === 200) return await deadline.race(readLimited(body)).finally(() => body.destroy());
      const location: string | undefined = response.headers.location;
      url = location && location.length <= DEFAULT_MAX_URL_LENGTH ? URL.parse(location, url.href) : null;
    } finally {
      socket.destroy();
    }
  }
  return undefined;
}

async function readLimited(body: RawResponse['body']): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for (let chunk; (chunk = await body.read());) {
    if ((length += chunk.length) > MAX_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
