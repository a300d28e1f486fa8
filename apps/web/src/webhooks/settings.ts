import { z } from 'zod';
import { type Environment, listSchema, readSetting, SettingError } from '#config';

export interface WebhookEndpoint {
  url: string;
  secret: Buffer;
}

const SETTING = 'LINKCARD_WEBHOOKS';
const ENTRY = /^(?<client>[\w.-]+):whsec_(?<secret>[A-Za-z\d+/]{32,}={0,2})@(?<url>https?:\/\/\S+)$/;

/** The endpoint of each client that has one. */
export function readWebhookSettings(env: Environment, clients: ReadonlySet<string>): Map<string, WebhookEndpoint> {
  const endpoints = new Map<string, WebhookEndpoint>();
  for (const entry of readSetting(env, SETTING, listSchema(z.string()))) {
    const { client, secret, url } = ENTRY.exec(entry)?.groups ?? {};
    const address = URL.parse(url ?? '');
    if (!client || !secret || !address) {
      throw new SettingError(SETTING, 'must be client:whsec_SECRET@URL, with a secret of 24 bytes or more in base64');
    }
    if (address.username || address.password) throw new SettingError(SETTING, 'must not have credentials in a URL');
    if (!clients.has(client)) throw new SettingError(SETTING, `names "${client}", which is not in LINKCARD_API_KEYS`);
    if (endpoints.has(client)) throw new SettingError(SETTING, `names "${client}" twice`);
    endpoints.set(client, { url: address.href, secret: Buffer.from(secret, 'base64') });
  }
  return endpoints;
}
