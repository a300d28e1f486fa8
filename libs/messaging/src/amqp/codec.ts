import { decode, encode } from '@msgpack/msgpack';
import { MAX_MESSAGE_ARRAY_LENGTH, MAX_TEMPLATE_COLLECTION_SIZE, type MessageOf, type Queue, QUEUES } from '#contracts';

/** MessagePack, so that images are sent as raw bytes. */
export function encodeMessage(message: MessageOf<Queue>): Buffer {
  const bytes = encode(message, { ignoreUndefined: true });
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Throws unless `content` matches the schema of `queue`. The images are views of `content`. */
export function decodeMessage<Q extends Queue>(queue: Q, content: Uint8Array): MessageOf<Q> {
  // The decoder preallocates whatever length a message declares. Only a job can hold a template.
  const maxLength = queue === 'result' ? MAX_MESSAGE_ARRAY_LENGTH : MAX_TEMPLATE_COLLECTION_SIZE;
  return QUEUES[queue].schema.parse(
    decode(content, { maxArrayLength: maxLength, maxMapLength: maxLength }),
  ) as MessageOf<Q>;
}
