import type { Duplex } from 'node:stream';
import type { ImageError } from '#contracts';
import { PIXEL_PROCESS_ENV, Supervisor } from '#process';
import type { Raster } from '../raster.ts';
import {
  BYTE_PIPE_FD,
  type DecodeJob,
  type DecodeOutput,
  type DecoderLimits,
  type DecoderReply,
  type DecoderRequest,
} from './decoder-protocol.ts';
import { ImageDecodeError } from './image-decode.error.ts';
import { receiveBytes } from './receive-bytes.ts';

const START_TIMEOUT_MS = 20_000;
const IDLE_TIMEOUT_MS = 30_000;

export interface ProcessOptions {
  niceness: number;
  env?: NodeJS.ProcessEnv;
}

/** A child process that decodes one file at a time. It is killed after `decodeMs`, or when it has been idle. */
export class DecoderProcess {
  readonly supervisor: Supervisor<DecoderRequest>;
  /** Undefined if the spawn failed for lack of file descriptors. */
  private readonly bytePipe: Duplex | undefined;
  private readonly limits: DecoderLimits;
  private decodeStartedAt: number | undefined;
  private isMemoryPolled = false;
  private onReply: (reply: DecoderReply) => void = () => {};

  constructor(limits: DecoderLimits, { niceness, env }: ProcessOptions, isReplacement = false) {
    this.limits = limits;
    // It parses untrusted files, so it gets none of the environment's secrets.
    const { PATH, HOME, SystemRoot } = process.env;
    this.supervisor = Supervisor.fork('decoder', [String(limits.maxPixels), String(limits.decodeBytes)], {
      env: { ...PIXEL_PROCESS_ENV, ...env, PATH, HOME, SystemRoot },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc', 'pipe'],
      niceness,
      isReplacement,
    });
    // The pipe fails only while the child exits, which `exited` reports.
    this.bytePipe = (this.supervisor.child.stdio?.[BYTE_PIPE_FD] as Duplex | undefined)?.on('error', () => {});
    this.supervisor.child.on('message', (reply: DecoderReply) => this.onReply(reply));
    void this.supervisor.exited.then(() => this.onReply({ kind: 'failed', error: this.getExitError() }));
  }

  async decode<Job extends DecodeJob>(job: Job): Promise<DecodeOutput<Job>> {
    const { supervisor } = this;
    this.decodeStartedAt = undefined;
    supervisor.killAfter(START_TIMEOUT_MS);
    supervisor.setRef(true);
    // PDFium blocks the child's event loop, and with it the child's own memory check.
    if (job.kind === 'pdf' && !this.isMemoryPolled) supervisor.limitMemory(this.limits.decodeBytes);
    this.isMemoryPolled ||= job.kind === 'pdf';
    try {
      return (await this.runJob(job)) as DecodeOutput<Job>;
    } finally {
      this.onReply = () => {};
      supervisor.killAfter(IDLE_TIMEOUT_MS);
      supervisor.setRef(!supervisor.isAlive);
    }
  }

  private runJob({ bytes, ...options }: DecodeJob): Promise<DecodeOutput> {
    return new Promise((resolve, reject) => {
      this.onReply = (reply) => {
        switch (reply.kind) {
          // `decodeMs` excludes the start-up time.
          case 'started':
            this.decodeStartedAt = performance.now();
            return this.supervisor.killAfterCpuTime(this.limits.decodeMs);
          case 'image':
            return void this.receiveRaster(reply.layout).then(resolve, reject);
          case 'pdf':
            return resolve(reply.content);
          case 'failed':
            return reject(new ImageDecodeError(reply.error.code, reply.error.message));
        }
      };
      this.supervisor.send({ ...options, byteCount: bytes.length });
      this.bytePipe?.write(bytes);
    });
  }

  private async receiveRaster(layout: Omit<Raster, 'data'>): Promise<Raster> {
    return { ...layout, data: await receiveBytes(this.bytePipe!, layout.width * layout.height * layout.channels) };
  }

  private getExitError(): ImageError {
    if (this.decodeStartedAt === undefined)
      return { code: 'internal_error', message: 'The decoder process exited before it started to decode.' };
    const { decodeMs, decodeBytes } = this.limits;
    // A timer can fire up to a millisecond early.
    const cause =
      performance.now() - this.decodeStartedAt >= decodeMs - 1
        ? `after LINKCARD_DECODE_SECONDS (${decodeMs / 1000})`
        : `above LINKCARD_DECODE_BYTES (${decodeBytes}), or crashed`;
    return { code: 'decode_limit', message: `The decoder was stopped ${cause}.` };
  }
}
