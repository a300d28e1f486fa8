import type { FastifyReply } from 'fastify';

export interface ImageBody {
  hash: string;
  /** The media subtype. */
  format: string;
  bytes: Uint8Array;
}

/** Sends the image, or 304 if `If-None-Match` has its hash. */
export function sendImage(reply: FastifyReply, { hash, format, bytes }: ImageBody, cacheControl: string): void {
  const etag = `"${hash}"`;
  reply.headers({ etag, 'cache-control': cacheControl, 'x-content-type-options': 'nosniff' });
  if (reply.request.headers['if-none-match']?.includes(etag)) reply.code(304).send();
  else reply.type(`image/${format}`).send(bytes);
}
