import { join } from 'node:path';
import { ensureProgram } from '../../scripts/programs.js';
import { findFreePort } from './free-port.ts';
import { startBridge } from './otlp-bridge.ts';
import { startProgram } from './program.ts';

const OTHER_LISTENERS = [
  'admin.http.host-port',
  'collector.http-server.host-port',
  'collector.grpc-server.host-port',
  'query.grpc-server.host-port',
  'http-server.host-port',
  'processor.jaeger-binary.server-host-port',
  'processor.jaeger-compact.server-host-port',
  'processor.zipkin-compact.server-host-port',
];

/** Jaeger in memory, on loopback. `url` is its page and API; `otlpUrl` is the bridge in front of it. */
export async function startJaeger() {
  const address = async () => `127.0.0.1:${await findFreePort()}`;
  const [query, zipkin] = [await address(), await address()];
  const args = [`--query.http-server.host-port=${query}`, `--collector.zipkin.host-port=${zipkin}`];
  for (const listener of OTHER_LISTENERS) args.push(`--${listener}=${await address()}`);
  const env = { PATH: process.env.PATH, JAEGER_DISABLED: 'true' };
  const jaeger = startProgram(join(ensureProgram('jaeger'), 'jaeger-all-in-one'), args, { env });
  const url = `http://${query}`;
  await jaeger.waitUntil('responding', async () => (await fetch(`${url}/api/services`)).json());
  const bridge = await startBridge(`http://${zipkin}`);
  return {
    url,
    otlpUrl: bridge.url,
    async close() {
      bridge.close();
      await jaeger.stop('SIGKILL');
    },
  };
}
