import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { type AppContext, nestLogger, provideBroker, type RunningApp } from '#worker';
import { SettingError } from '#config';
import { KubernetesClient } from './cluster/kubernetes-client.ts';
import { ScalerController } from './control/scaler-controller.ts';
import { OperatorSettings } from './settings.ts';
import { MetricsCollector } from './signals/metrics-collector.ts';

class OperatorModule {}

export async function start({ env, broker }: AppContext): Promise<RunningApp> {
  if (!broker.durable)
    throw new SettingError('LINKCARD_AMQP_URL', 'must be set, so that the operator can read the queues');
  const settings = { provide: OperatorSettings, useValue: new OperatorSettings(env) };
  const app = await NestFactory.createApplicationContext(
    {
      module: OperatorModule,
      imports: [provideBroker(broker)],
      providers: [settings, KubernetesClient, MetricsCollector, ScalerController],
    },
    { logger: nestLogger, abortOnError: false },
  );
  return { stop: () => app.close() };
}
