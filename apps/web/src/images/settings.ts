import { z } from 'zod';
import { type Environment, readSetting, urlSchema } from '#config';

export function readBucketSettings(env: Environment) {
  const url = readSetting(env, 'LINKCARD_S3_URL', urlSchema('http', 'https').optional());
  if (!url) return undefined;
  const needed = z.string({ error: 'is needed when LINKCARD_S3_URL is set' });
  return {
    url: url.replace(/\/*$/, '/'),
    region: readSetting(env, 'LINKCARD_S3_REGION', z.string().default('us-east-1')),
    accessKeyId: readSetting(env, 'LINKCARD_S3_ACCESS_KEY_ID', needed),
    secretAccessKey: readSetting(env, 'LINKCARD_S3_SECRET_ACCESS_KEY', needed),
  };
}
