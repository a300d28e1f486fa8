import type { FetchJob } from '#contracts';

/** The part of a broker that the workers use. A job is acknowledged when its handler resolves. */
export interface JobQueue {
  publish(job: FetchJob): Promise<void> | void;
  consume(prefetch: number, handler: (job: FetchJob) => Promise<void>): { drain(): Promise<void> | void };
}

interface Consumer {
  credit: number;
  handler: (job: FetchJob) => Promise<void>;
}

/** Delivers as RabbitMQ does. `MemoryBroker` fills one consumer's prefetch first, which lengthens the queue. */
export class RoundRobinQueue implements JobQueue {
  readonly #jobs: FetchJob[] = [];
  /** In the order in which they are served. */
  readonly #consumers = new Set<Consumer>();

  publish(job: FetchJob): void {
    this.#jobs.push(job);
    this.#deliverJobs();
  }

  consume(prefetch: number, handler: Consumer['handler']) {
    const consumer = { credit: prefetch, handler };
    this.#consumers.add(consumer);
    this.#deliverJobs();
    return { drain: () => void this.#consumers.delete(consumer) };
  }

  #deliverJobs(): void {
    while (this.#jobs.length > 0) {
      const consumer = this.#consumers.values().find(({ credit }) => credit > 0);
      if (!consumer) return;
      this.#consumers.delete(consumer);
      this.#consumers.add(consumer);
      consumer.credit--;
      void consumer.handler(this.#jobs.shift()!).then(() => {
        consumer.credit++;
        this.#deliverJobs();
      });
    }
  }
}
