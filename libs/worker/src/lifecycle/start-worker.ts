import 'reflect-metadata';
import type { DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { MicroserviceOptions } from '@nestjs/microservices';
import type { Stage } from '#contracts';
import { Broker, BrokerServer, IpcBroker } from '#messaging';
import { nestLogger } from '../nest-logger.ts';
import { Quarantine } from '../quarantine/quarantine.ts';
import type { AppContext, RunningApp } from './app.ts';

class BrokerModule {}

/** A module to import once, so that any provider can inject `Broker`. */
export function provideBroker(broker: Broker): DynamicModule {
  return { module: BrokerModule, global: true, providers: [{ provide: Broker, useValue: broker }], exports: [Broker] };
}

/** Runs a module's queue handlers. `env` is what the worker's quarantine processes start with. */
export async function startWorker(
  module: DynamicModule,
  { broker, env, stage }: AppContext & { stage: Stage },
): Promise<RunningApp> {
  const quarantine = broker instanceof IpcBroker ? undefined : new Quarantine({ broker, env, stage });
  const app = await NestFactory.createMicroservice<MicroserviceOptions>(
    { ...module, imports: [provideBroker(broker), ...(module.imports ?? [])] },
    { strategy: new BrokerServer(broker, quarantine), logger: nestLogger, abortOnError: false },
  );
  await app.listen();
  return {
    async stop() {
      await Promise.all([quarantine?.drain(), app.close()]);
    },
  };
}
