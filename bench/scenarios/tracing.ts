import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { waitUntil } from '../../test/support/wait-until.ts';
import { MODE_NAMES, type Scenario } from '../bench.ts';
import { compareServers, measureCold, warmUp } from '../cards.ts';
import { startProduct } from '../servers.ts';

export const tracing: Scenario = async (bench, mode) => {
  let spanBytes = 0;
  await using collector = createServer((request, response) => {
    request.on('data', (chunk: Buffer) => (spanBytes += chunk.length)).on('end', () => response.end());
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');

  await using plain = await startProduct(bench, mode);
  await using traced = await startProduct(bench, mode, {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
    OTEL_TRACES_SAMPLER: 'always_on',
  });

  for (const product of [plain, traced]) await warmUp(bench, product, 8);
  const [off, on] = await compareServers([plain, traced], 6, (product) =>
    measureCold(bench, product, bench.scaleSeconds(2.5)),
  );
  await waitUntil('spans to reach the collector', () => spanBytes > 0, 10_000);

  const rowKey = { table: 'tracing', mode: MODE_NAMES[mode] };
  bench.results.add({ ...rowKey, subject: 'Tracing off' }, off!.figures);
  bench.results.add(
    { ...rowKey, subject: 'Every card traced' },
    {
      ...on!.figures,
      'Fewer cards, %': { value: 100 * (1 - on!.rate / off!.rate), atMost: 10 },
      'More CPU, %': { value: 100 * (on!.cpuMs / off!.cpuMs - 1), atMost: 10 },
    },
  );
};
