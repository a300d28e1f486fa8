import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import { ensureProgram } from '../../scripts/programs.js';
import { findFreePort } from './free-port.ts';
import { startProgram } from './program.ts';

const [accessKey, secretKey] = ['linkcard', 'only-for-this-test'];

export const s3 = new AwsClient({ accessKeyId: accessKey, secretAccessKey: secretKey, service: 's3', retries: 0 });

export const getBucketSettings = (bucketUrl: string) => ({
  LINKCARD_S3_URL: bucketUrl,
  LINKCARD_S3_ACCESS_KEY_ID: accessKey,
  LINKCARD_S3_SECRET_ACCESS_KEY: secretKey,
});

/** Starts an S3 server on loopback, with one bucket. */
export async function startSeaweedFs() {
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-seaweedfs-'));
  const identities = [{ name: 'test', actions: ['Admin'], credentials: [{ accessKey, secretKey }] }];
  writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities }));
  const flags: Record<string, string | number> = {
    dir: directory,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.telemetry': 'false',
    'master.volumeSizeLimitMB': 16,
    'volume.minFreeSpace': 0,
    'volume.max': 100,
    'filer.localSocket': 'filer.sock',
    's3.localSocket': 's3.sock',
    's3.config': 's3.json',
    's3.port.iceberg': 0,
  };
  for (const part of ['master', 'volume', 'filer', 's3']) {
    for (const port of ['port', 'port.grpc']) flags[`${part}.${port}`] = await findFreePort();
  }
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const seaweed = startProgram(join(ensureProgram('seaweedfs'), 'weed'), ['server', '-s3', ...args], {
    cwd: directory,
    // Growing more than one volume at a time holds up writes for the first seconds.
    env: { ...process.env, WEED_MASTER_VOLUME_GROWTH_COPY_1: '1' },
  });
  const bucket = `http://127.0.0.1:${flags['s3.port']}/cards`;
  // The master rejects writes for its first 15 s. A request without a timeout would back off for up to 6 s beyond that.
  const putProbe = async () =>
    (await s3.fetch(`${bucket}/probe`, { method: 'PUT', body: 'x'.repeat(200), signal: AbortSignal.timeout(2000) })).ok;
  await seaweed.waitUntil('storing an object', async () => {
    await s3.fetch(bucket, { method: 'PUT' });
    return (await putProbe()) && putProbe();
  });
  return {
    bucket,
    async close() {
      await seaweed.stop('SIGKILL');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
