import { z } from 'zod';
import { type Environment, integerSchema, readSetting, secondsSchema } from '#config';

/** The operator's validated settings, and their injection token. */
export class OperatorSettings {
  /** The Helm release to manage. Unset means every WorkerScaler in the namespace. */
  readonly release;
  readonly intervalMs;
  readonly leaseMs;

  constructor(env: Environment) {
    const label = z.string().regex(/^[a-z\d]([a-z\d.-]{0,61}[a-z\d])?$/, 'must be the name of a Helm release');
    this.release = readSetting(env, 'LINKCARD_OPERATOR_RELEASE', label.optional());
    // Above 2 s, the decision's shortest window would contain a single sample.
    this.intervalMs = readSetting(env, 'LINKCARD_OPERATOR_INTERVAL_SECONDS', secondsSchema(0.5, 2));
    this.leaseMs = 1000 * readSetting(env, 'LINKCARD_OPERATOR_LEASE_SECONDS', integerSchema(2, 600).default(10));
  }
}
