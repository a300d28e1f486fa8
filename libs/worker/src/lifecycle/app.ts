import type { Broker } from '#messaging';
import type { Environment } from '#config';

export interface AppContext {
  env: Environment;
  broker: Broker;
}

export interface RunningApp {
  /** Finishes the jobs in flight. The broker stays open. */
  stop(): Promise<void>;
}

export type StartApp = (context: AppContext) => Promise<RunningApp>;
