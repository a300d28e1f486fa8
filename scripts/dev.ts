// Runs RabbitMQ, PostgreSQL, Jaeger and the services on loopback until Ctrl-C, then deletes their data.
import { startJaeger } from '../test/support/jaeger.ts';
import { type Command, startLinkcard } from '../test/support/linkcard.ts';
import { startPostgreSql } from '../test/support/postgresql.ts';
import { startRabbitMq } from '../test/support/rabbitmq.ts';

const cleanupSteps: (() => Promise<unknown>)[] = [];
const interrupted = new Promise<number>((resolve) => {
  process.on('SIGINT', () => resolve(0)).on('SIGTERM', () => resolve(0));
});

/** Waits for every promise before it rejects, so that `cleanupSteps` includes all that started. */
async function startAll<T extends Promise<unknown>[]>(...starting: T) {
  await Promise.allSettled(starting);
  return Promise.all(starting);
}

async function startServer<T extends { close(): Promise<void> }>(start: () => Promise<T>) {
  const server = await start();
  cleanupSteps.push(() => server.close());
  return server;
}

async function startService(command: Command, env: NodeJS.ProcessEnv) {
  const onOutput = (text: string) => void process.stderr.write(text);
  const service = await startLinkcard(command, { ...env, LINKCARD_METRICS_PORT: '0' }, { onOutput });
  cleanupSteps.push(service.stop);
  return service;
}

async function run(): Promise<number> {
  console.error('Starting RabbitMQ, PostgreSQL and Jaeger…');
  const [broker, database, jaeger] = await startAll(
    startServer(startRabbitMq),
    startServer(startPostgreSql),
    startServer(startJaeger),
  );
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: jaeger.otlpUrl, ...process.env, LINKCARD_AMQP_URL: broker.url };
  const workerEnv = { ...env, HOST: '127.0.0.1', PORT: '0' };
  const webEnv = { PORT: '8080', LINKCARD_TRACE_URL: `${jaeger.url}/trace/{traceId}`, ...env };
  const services = await startAll(
    startService('web', { ...webEnv, LINKCARD_DATABASE_URL: database.url }),
    startService('fetcher', workerEnv),
    startService('browser', workerEnv),
    startService('renderer', workerEnv),
  );
  console.log(`\nlinkcard    ${services[0].url}\nJaeger      ${jaeger.url}`);
  console.log(`RabbitMQ    ${broker.url}\nPostgreSQL  ${database.url}\n\nCtrl-C stops everything.`);
  return Promise.race([interrupted, ...services.map((service) => service.exited.then(() => 1))]);
}

process.exitCode = await run().catch((error: Error) => {
  console.error(error.message);
  return 1;
});
for (const step of cleanupSteps.toReversed()) await step();
