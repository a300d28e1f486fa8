// Takes Jaeger 2's command line and configuration file, and runs Jaeger 1.31 behind the OTLP bridge to match.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import { startBridge } from '../../support/otlp-bridge.ts';

const ZIPKIN_ADDRESS = '127.0.0.1:9411';

const { values } = parseArgs({ options: { config: { type: 'string' } } });
const { extensions, receivers, exporters } = parse(readFileSync(values.config!, 'utf8'));
const { badger } = extensions.jaeger_storage.backends[exporters.jaeger_storage_exporter.trace_storage];

const args = [
  `--badger.ephemeral=${badger.ephemeral}`,
  `--badger.directory-key=${badger.directories.keys}`,
  `--badger.directory-value=${badger.directories.values}`,
  `--badger.span-store-ttl=${badger.ttl.spans}`,
  `--query.http-server.host-port=${extensions.jaeger_query.http.endpoint}`,
  `--collector.zipkin.host-port=${ZIPKIN_ADDRESS}`,
];
const env = { ...process.env, SPAN_STORAGE_TYPE: 'badger', JAEGER_DISABLED: 'true' };
const jaeger = spawn('jaeger-all-in-one', args, { stdio: 'inherit', env });
jaeger.on('exit', (code) => process.exit(code ?? 1));
process.on('SIGTERM', () => jaeger.kill());

const [host, port] = receivers.otlp.protocols.http.endpoint.split(':');
await startBridge(`http://${ZIPKIN_ADDRESS}`, host, Number(port));
