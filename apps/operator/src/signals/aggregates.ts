import { mergeHistograms, getQuantile, sumBy } from './histogram.ts';
import type { Sample } from './samples.ts';

export const getDurationSeconds = (samples: readonly Sample[]) => sumBy(samples, (sample) => sample.seconds);

export const filterSince = (samples: readonly Sample[], fromMs: number) => samples.filter(({ atMs }) => atMs > fromMs);

const getBusyPodSeconds = (samples: readonly Sample[]) => sumBy(samples, (sample) => sample.busyPods * sample.seconds);

/** RabbitMQ reports no message age. But if depth was 50 and 20 jobs were dequeued since, 30 are at least that old. */
function estimateOldestMessageAge(samples: readonly Sample[]): number {
  const nowMs = samples.at(-1)?.atMs ?? 0;
  let dequeuedCount = 0;
  let age = 0;
  for (const sample of samples.toReversed()) {
    if (sample.depth.live <= dequeuedCount) break;
    age = (nowMs - sample.atMs) / 1000;
    dequeuedCount += sample.started.live + sample.deferred;
  }
  return age;
}

/** The p99 of the live lane's queue wait, or the age of its oldest job if that is greater. */
export function getP99Seconds(samples: readonly Sample[]): number {
  const recorded = getQuantile(mergeHistograms(samples.map((sample) => sample.liveWaits)), 0.99);
  return Math.max(recorded, samples.at(-1)?.oldestWaitSeconds ?? 0, estimateOldestMessageAge(samples));
}

/**
 * Live jobs per second between the first and last sample: started jobs plus queue growth. Subtracts one standard
 * deviation, because an underestimate is corrected by the next sample and an overestimate costs pods.
 */
export function getArrivalRate(samples: readonly Sample[]): number {
  const [first, ...rest] = samples;
  const last = rest.at(-1);
  if (!first || !last || getDurationSeconds(rest) === 0) return 0;
  const arrived = Math.max(1, sumBy(rest, (sample) => sample.started.live) + last.depth.live - first.depth.live);
  return (arrived - Math.sqrt(arrived)) / getDurationSeconds(rest);
}

export const countStartedJobs = (samples: readonly Sample[]) =>
  sumBy(samples, ({ started }) => started.live + started.bulk);

/** Mean pod utilization, from 0 to 1. */
export function getUtilization(samples: readonly Sample[]): number {
  const podSeconds = sumBy(samples, (sample) => sample.scrapedPods * sample.seconds);
  return podSeconds > 0 ? getBusyPodSeconds(samples) / podSeconds : 0;
}

/** Jobs per second of a saturated pod. Null if there are too few jobs for an estimate. */
export function getPodRate(samples: readonly Sample[]): number | null {
  const started = countStartedJobs(samples);
  return started >= 3 && getUtilization(samples) >= 0.1 ? started / getBusyPodSeconds(samples) : null;
}

/** The fraction of completed jobs that succeeded. */
export function getSuccessRatio(samples: readonly Sample[]): number {
  const done = sumBy(samples, (sample) => sample.done);
  return done / Math.max(1, done + sumBy(samples, (sample) => sample.unsuccessful));
}

/** True if a job was waiting, running or ended in `sample`. */
export const hasJobs = ({ depth, started, done, unsuccessful, inFlightCount, blockedBy }: Sample) =>
  depth.live + depth.bulk + started.live + started.bulk + inFlightCount + done + unsuccessful > 0 || blockedBy.host;
