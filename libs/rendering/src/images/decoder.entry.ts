import { readSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { attachToSupervisor } from '#process';
import { release } from '../memory.ts';
import {
  BYTE_PIPE_FD,
  type DecodeJob,
  type DecodeOutput,
  type DecoderReply,
  type DecoderRequest,
} from './decoder-protocol.ts';
import { toImageDecodeError } from './image-decode.error.ts';
import {
  createFileSource,
  createRasterSource,
  decode,
  fitInside,
  fitOutside,
  type ImageSource,
  readHeader,
} from './image-source.ts';

const [maxPixels, maxBytes] = process.argv.slice(2).map(Number) as [number, number];
const LOADERS = ['Jpeg', 'Png', 'Nsgif', 'Webp', 'Heif', 'Svg', 'Uhdr'];

sharp.block({ operation: ['VipsForeignLoad'] });
sharp.unblock({ operation: LOADERS.map((name) => `VipsForeignLoad${name}Buffer`) });

// process.exit() would wait for the decode to end.
const killSelf = () => process.kill(process.pid, 'SIGKILL');
const sendReply = (reply: DecoderReply) => new Promise((resolve) => process.send!(reply, resolve));

attachToSupervisor();
process.on('message', (request: DecoderRequest) => void handleRequest(request));

async function handleRequest(request: DecoderRequest): Promise<void> {
  const bytes = readFromPipe(request.byteCount);
  const memoryTimer = setInterval(() => process.memoryUsage.rss() > maxBytes && killSelf(), 20);
  await runJob({ ...request, bytes }).then(sendOutput, (error: Error) =>
    sendReply({ kind: 'failed', error: toImageDecodeError(error).toJSON() }),
  );
  clearInterval(memoryTimer);
  release({ data: bytes });
}

/** Blocking calls take less CPU time than a stream, and the process has no other work. */
function readFromPipe(byteCount: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(byteCount);
  for (let offset = 0; offset < byteCount;) {
    const readCount = readSync(BYTE_PIPE_FD, bytes, { offset });
    // The parent has exited.
    if (readCount === 0) killSelf();
    offset += readCount;
  }
  return bytes;
}

async function sendOutput(output: DecodeOutput): Promise<void> {
  if (!('data' in output)) return void (await sendReply({ kind: 'pdf', content: output }));
  const { data, width, height, channels } = output;
  await sendReply({ kind: 'image', layout: { width, height, channels } });
  writeFileSync(BYTE_PIPE_FD, data);
  release({ data });
}

/** Loads the job's library before it sends `started`, which starts the timeout. */
async function runJob(job: DecodeJob): Promise<DecodeOutput> {
  if (job.kind === 'pdf') {
    const { readPdf } = await import('./pdf.ts');
    await sendReply({ kind: 'started' });
    return readPdf(job.bytes, job.shouldRenderPage);
  }
  const { bytes, format, bounds } = job;
  const open = format === 'bmp' || format === 'ico' ? await loadBitmapReader(bounds.width) : openWithSharp;
  await sendReply({ kind: 'started' });
  const source = await open(bytes);
  const isVector = format === 'svg';
  return decode(
    source,
    bounds.fit === 'cover'
      ? fitOutside(source, bounds, isVector)
      : { ...fitInside(bounds), withoutEnlargement: !isVector },
  );
}

async function openWithSharp(bytes: Uint8Array): Promise<ImageSource> {
  return createFileSource(bytes, await readHeader(bytes, maxPixels), maxPixels);
}

async function loadBitmapReader(iconSize: number): Promise<(bytes: Uint8Array) => Promise<ImageSource>> {
  const { Jimp } = await import('jimp');
  // jimp blocks the event loop and so the memory check. The pixel limit bounds its memory instead.
  const maxResolutionInMP = Math.min(maxPixels, maxBytes / 16) / 1e6;
  return async (bytes) => {
    const { bitmap } = await Jimp.fromBuffer(Buffer.from(bytes), {
      'image/bmp': { maxResolutionInMP },
      'image/x-icon': { maxResolutionInMP, size: iconSize },
    });
    return createRasterSource({ data: bitmap.data, width: bitmap.width, height: bitmap.height, channels: 4 });
  };
}
