import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureProgram } from '../../scripts/programs.js';
import { findFreePort } from './free-port.ts';
import { startProgram } from './program.ts';

/** A real Prometheus that scrapes `targets` every second, and evaluates `ruleGroups` as often. */
export async function startPrometheus(targets: { url: string; labels: object }[], ruleGroups: object[]) {
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-prometheus-'));
  const address = `127.0.0.1:${await findFreePort()}`;
  const staticConfigs = targets.map(({ url, labels }) => ({ targets: [new URL(url).host], labels }));
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ['rules.json'],
    scrape_configs: [{ job_name: 'test', static_configs: staticConfigs }],
  };
  writeFileSync(join(directory, 'rules.json'), JSON.stringify({ groups: ruleGroups }));
  writeFileSync(join(directory, 'config.json'), JSON.stringify(config));
  const args = ['--config.file=config.json', `--web.listen-address=${address}`];
  const program = startProgram(join(ensureProgram('prometheus'), 'prometheus'), args, { cwd: directory });
  await program.waitUntil('being ready', async () => (await fetch(`http://${address}/-/ready`)).ok);

  /** Returns the `data` of a response of the HTTP API. */
  async function callApi<T>(path: string, query: Record<string, string> = {}): Promise<T> {
    const response = await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(query)}`);
    const { data, error } = (await response.json()) as { data: T; error?: string };
    if (error) throw new Error(`Prometheus rejected ${JSON.stringify(query)}: ${error}`);
    return data;
  }

  return {
    callApi,
    /** Returns the values of an instant query, without NaN. */
    async queryValues(query: string): Promise<number[]> {
      const { result } = await callApi<{ result: { value: [number, string] }[] }>('query', { query });
      return result.map(({ value }) => Number(value[1])).filter((value) => !Number.isNaN(value));
    },
    async stop() {
      await program.stop('SIGKILL');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
