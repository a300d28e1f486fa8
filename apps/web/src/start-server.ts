import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { type Broker, BrokerServer } from '#messaging';
import { nestLogger, type RunningApp } from '#worker';
import { createListenError } from '#config';
import { hasMeter, log } from '#telemetry';
import { registerAuthGuard } from './auth/auth.guard.ts';
import { limitBatchUploads } from './batches/batch-uploads.ts';
import { ShutdownService } from './shutdown.service.ts';
import { listen } from './http/listen.ts';
import { ProblemFilter } from './http/problem.filter.ts';
import { registerRequestMetrics } from './http/request-metrics.ts';
import { createAdapter } from './http/server.ts';
import type { WebSettings } from './settings.ts';
import type { Database } from './database/database.ts';
import { WebModule } from './web.module.ts';

export type RunningServer = RunningApp & { url: string };

export async function startServer(settings: WebSettings, database: Database, broker: Broker): Promise<RunningServer> {
  const adapter = createAdapter(settings);
  registerAuthGuard(adapter.getInstance(), settings.auth);
  limitBatchUploads(adapter.getInstance());
  if (hasMeter()) registerRequestMetrics(adapter.getInstance());
  const app = await NestFactory.create<NestFastifyApplication>(WebModule.forRoot(settings, database, broker), adapter, {
    logger: nestLogger,
    abortOnError: false,
    bodyParser: false,
  });
  app.useGlobalFilters(new ProblemFilter());
  const { corsOrigins } = settings.auth;
  if (corsOrigins.length > 0) app.enableCors(buildCorsOptions(corsOrigins));
  app.connectMicroservice({ strategy: new BrokerServer(broker) });

  const { host, port } = settings.service;
  app.get(ShutdownService).registerHook(adapter.getInstance());
  await app.init();
  await app.startAllMicroservices();
  const listeners = await listen(app, host, port).catch((error: NodeJS.ErrnoException) => {
    throw createListenError('PORT', host, port, error);
  });
  const url = await app.getUrl();
  log.info({ url }, 'listening');

  return {
    url,
    async stop() {
      await app.get(ShutdownService).drain(app.getHttpServer(), listeners);
      await app.close();
      await database.close();
    },
  };
}

function buildCorsOptions(origins: string[]) {
  const rateLimit = ['', '-Policy', '-Limit', '-Remaining', '-Reset'].map((suffix) => `RateLimit${suffix}`);
  return {
    origin: origins.includes('*') ? '*' : origins,
    methods: ['GET', 'POST', 'PUT', 'DELETE'],
    exposedHeaders: ['Location', 'Retry-After', 'Linkcard-Error', ...rateLimit],
    maxAge: 3600,
  };
}
