import { type Environment, readSetting, secondsSchema, urlSchema } from '#config';

export function readMessagingSettings(env: Environment) {
  return {
    amqpUrl: readSetting(env, 'LINKCARD_AMQP_URL', urlSchema('amqp', 'amqps').optional()),
    amqpTimeoutMs: readSetting(env, 'LINKCARD_AMQP_TIMEOUT_SECONDS', secondsSchema(10, 600)),
  };
}
