import { applyDecorators, type RpcExceptionFilter, UseFilters } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { throwError } from 'rxjs';
import type { Queue } from '#contracts';

export interface QueueOptions {
  /** How many messages to hold at a time. A function is called when the app starts. */
  prefetch: number | (() => number);
}

/** Nest would log the error and replace it with a generic one. `BrokerServer` needs the original. */
const rethrowFilter: RpcExceptionFilter = { catch: (error: unknown) => throwError(() => error) };

/** Marks the handler of a queue. It gets the message as `@Payload()` and its `Delivery` as `@Ctx()`. */
export function OnQueue(queue: Queue, options: QueueOptions): MethodDecorator {
  return applyDecorators(EventPattern<string>(queue, options), UseFilters(rethrowFilter));
}
