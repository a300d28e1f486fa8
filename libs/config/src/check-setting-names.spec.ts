import { checkSettingNames, integerSchema, readSetting, SETTING_NAMES } from './index.ts';

test.each([
  ['LINKCARD_DENY_HOST', 'LINKCARD_DENY_HOSTS'],
  ['LINKCARD_DENIED_HOSTS', 'LINKCARD_DENY_HOSTS'],
  ['linkcard_deny_hosts', 'LINKCARD_DENY_HOSTS'],
  ['LINKCARD-DENY-HOSTS', 'LINKCARD_DENY_HOSTS'],
  ['LINK_CARD_API_KEYS', 'LINKCARD_API_KEYS'],
  ['LINKCARD_ALLOWED_NETWORKS', 'LINKCARD_ALLOW_NETWORKS'],
  ['LINKCARD_PAGE_TIMEOUT', 'LINKCARD_PAGE_TIMEOUT_SECONDS'],
  ['LINKCARD_PAGE_TIMEOUT_MS', 'LINKCARD_PAGE_TIMEOUT_SECONDS'],
  ['LINKCARD_ACCENT_COLOUR', 'LINKCARD_ACCENT_COLOR'],
])('%s is rejected as a typo of %s, without its value', (name, expected) => {
  expect(() => checkSettingNames({ [name]: 'secret' })).toThrow(
    new RegExp(`^${name}: is not a setting. Did you mean ${expected}\\?$`),
  );
});

test('another unknown name is a warning, or an error in strict mode', () => {
  const env = { LINKCARD_PORT: '8080', LINKCARD_URL: 'x', LINKCARD_VERSION: '1', PATH: '/bin' };
  expect(checkSettingNames(env)).toEqual([
    'LINKCARD_PORT: is not a setting. The nearest name is PORT.',
    expect.stringMatching(/^LINKCARD_URL: /),
    expect.stringMatching(/^LINKCARD_VERSION: /),
  ]);
  expect(() => checkSettingNames({ theme: 'dark' }, { strict: true })).toThrow('theme: is not a setting');
});

test("accepts every service's settings, blank values and Kubernetes service links", () => {
  const env = {
    ...Object.fromEntries(SETTING_NAMES.map((name) => [name, '1'])),
    LINKCARD_DENY_HOST: ' ',
    LINKCARD_SERVICE_HOST: '10.0.0.1',
    LINKCARD_WEB_SERVICE_PORT: '80',
    LINKCARD_WEB_SERVICE_PORT_HTTP: '80',
    LINKCARD_PORT: 'tcp://10.0.0.1:80',
    LINKCARD_RABBITMQ_PORT_5672_TCP: 'tcp://10.0.0.1:5672',
    LINKCARD_RABBITMQ_PORT_5672_TCP_ADDR: '10.0.0.1',
  };
  expect(checkSettingNames(env)).toEqual([]);
});

test('a Service named linkcard-metrics does not set LINKCARD_METRICS_PORT', () => {
  const env = { LINKCARD_METRICS_PORT: 'tcp://10.0.0.1:9464' };
  expect(readSetting(env, 'LINKCARD_METRICS_PORT', integerSchema(0, 65_535).optional())).toBeUndefined();
});
